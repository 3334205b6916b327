#include "bench/graph/workloads.h"

enum { PAGE = 1024, TILE = 4 };  // In floats.

static float input[MOST_TASKS * TILE * TILE], output[MOST_TASKS * TILE * TILE];

int workload_width;

static td_descriptor_t block(float *base, int64_t rows, int64_t width, int64_t pitch) {
  return (td_descriptor_t){base, 2, .shape = {rows, width}, .strides = {pitch, 1}};
}

static td_descriptor_t element(float *base) { return block(base, 1, 1, 1); }

step_t chains(int index, int count, td_graph_t *graph) {
  (void)count, (void)graph;
  td_descriptor_t own = element(&output[index % workload_width * PAGE]);
  return (step_t){own, own};
}

// Each cell reads its neighbour in the row before, so that chains cross all the time.
step_t stencil(int index, int count, td_graph_t *graph) {
  (void)count, (void)graph;
  bool is_odd = index / workload_width % 2;
  int cell = index % workload_width, neighbour = (cell + 1) % workload_width;
  return (step_t){element(&(is_odd ? output : input)[neighbour * PAGE]),
                  element(&(is_odd ? input : output)[cell * PAGE])};
}

step_t tiles(int index, int count, td_graph_t *graph) {
  (void)count, (void)graph;
  enum { ACROSS = 250, PITCH = ACROSS * TILE };
  int corner = (index / ACROSS * TILE * PITCH) + (index % ACROSS * TILE);
  return (step_t){block(&input[corner], TILE, TILE, PITCH),
                  block(&output[corner], TILE, TILE, PITCH)};
}

// The address ranges of all these overlap, and no two share a byte.
step_t columns(int index, int count, td_graph_t *graph) {
  (void)graph;
  return (step_t){block(&input[index], TILE, 1, count), block(&output[index], TILE, 1, count)};
}

// Half the tasks write a column of a matrix each, and each of the others reads all of it.
step_t all_to_all(int index, int count, td_graph_t *graph) {
  (void)graph;
  if (index < count / 2) return (step_t){element(input), block(&output[index], TILE, 1, count)};
  return (step_t){block(output, TILE, count / 2, count), element(&input[index])};
}

// Each reads all rows so far, and appends one.
step_t growing_cache(int index, int count, td_graph_t *graph) {
  (void)count, (void)graph;
  return (step_t){block(output, index, TILE, TILE), block(&output[index * TILE], 1, TILE, TILE)};
}

// Pairs of a producer and a consumer, with a new temporary between them.
step_t temporaries(int index, int count, td_graph_t *graph) {
  (void)count;
  static void *between;
  if (index % 2) return (step_t){element(between), element(&output[index])};
  between = NULL;
  td_graph_temporary(graph, PAGE * sizeof(float), &between, NULL);
  return (step_t){element(input), element(between)};
}
