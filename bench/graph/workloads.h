// Shapes of task graphs. Each task is one program that reads a block and updates another.
#ifndef TDKIT_BENCH_GRAPH_WORKLOADS_H
#define TDKIT_BENCH_GRAPH_WORKLOADS_H

#include <tdkit/graph.h>

enum { MOST_TASKS = 100000 };

typedef struct step_t {
  td_descriptor_t source, target;
} step_t;

// Gives step `index` of `count`. Only the workload with temporaries needs `graph`.
typedef step_t (*workload_t)(int index, int count, td_graph_t *graph);

// How many chains `chains` has, and how wide `stencil` is.
extern int workload_width;

step_t chains(int index, int count, td_graph_t *graph);
step_t stencil(int index, int count, td_graph_t *graph);
step_t tiles(int index, int count, td_graph_t *graph);
step_t columns(int index, int count, td_graph_t *graph);
step_t all_to_all(int index, int count, td_graph_t *graph);
step_t growing_cache(int index, int count, td_graph_t *graph);
step_t temporaries(int index, int count, td_graph_t *graph);

// The same steps as OpenMP tasks on two threads, with `depend` on the first element of each block.
// Their body is what the kernel does in no trips.
void run_with_openmp(const step_t *steps, int count);

#endif  // TDKIT_BENCH_GRAPH_WORKLOADS_H
