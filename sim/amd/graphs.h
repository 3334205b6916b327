// HIP graphs: what the streams of a capture were asked to do, kept to be done again at each replay.
// The caller holds the device's lock.
#ifndef TDKIT_SIM_AMD_GRAPHS_H
#define TDKIT_SIM_AMD_GRAPHS_H

#include "runtime/hip/api.h"
#include "sim/amd/dispatch.h"
#include "sim/common/order.h"

// Returns the result of `step` from the calling function, if that is a failure.
#define HIP_TRY(step)                       \
  do {                                      \
    hip_result_t tried = (step);            \
    if (tried != HIP_SUCCESS) return tried; \
  } while (0)

typedef enum { NODE_LAUNCH, NODE_RECORD, NODE_AWAIT } node_kind_t;

typedef struct {
  node_kind_t kind;
  int branch;           // Which of the capture's streams it was on. The one that began it is 0.
  dispatch_t dispatch;  // Of a launch. It owns its arguments, and its kernel is NULL once unloaded.
  size_t record;        // Of an await: the node that recorded its event.
  point_t event;        // Of a record, during a replay.
  bool is_joined;       // Of a record, during graph_check_joined.
} node_t;

// A hipGraph_t or a hipGraphExec_t.
typedef struct graph {
  struct graph *next;
  node_t *nodes;
  size_t node_count, node_capacity;
  int branch_count;
  bool is_executable;
  order_stream_t *branches;  // Of an executable one. Branch 0 runs on the replay's stream instead.
} graph_t;

// Those below explain a failure in `finding`.

hip_result_t graph_create(bool is_executable, graph_t **out_graph, finding_t *finding);
hip_result_t graph_append(graph_t *graph, node_t node, finding_t *finding);
hip_result_t graph_check(const graph_t *graph, bool is_executable, finding_t *finding);

// Appends the nodes of `other`. Its branch 0 becomes `branch`, and the rest become new ones.
hip_result_t graph_append_all(graph_t *graph, int branch, const graph_t *other, finding_t *finding);

hip_result_t graph_instantiate(const graph_t *graph, graph_t **out_executable, finding_t *finding);
hip_result_t graph_destroy(graph_t *graph, bool is_executable, finding_t *finding);

// Fails unless branch 0 has awaited every launch of the others.
hip_result_t graph_check_joined(graph_t *graph, finding_t *finding);

typedef hip_result_t graph_launcher_t(order_stream_t *stream, const dispatch_t *dispatch);
hip_result_t graph_replay(graph_t *executable, order_stream_t *stream, graph_launcher_t *launch,
                          finding_t *finding);

void graphs_forget(const code_object_t *unloaded);

#endif
