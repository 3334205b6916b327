// Deals the launches of a graph to a few lanes, each of which runs in order, and finds the waits
// between lanes that the graph's edges then need.
#ifndef TDKIT_RUNTIME_GRAPH_LANES_H
#define TDKIT_RUNTIME_GRAPH_LANES_H

#include "runtime/graph/plan.h"

// As many as HIP has hardware queues by default.
enum { LANE_COUNT = 4 };

// For each lane, one of its launches, or VERTEX_START.
typedef struct frontier_t {
  vertex_id_t on[LANE_COUNT];
} frontier_t;

typedef struct assignment_t {
  frontier_t done;  // The latest launches that are certainly done when this vertex is.
  // The rest is for launches with programs.
  frontier_t awaits;  // Those on other lanes that it must wait for itself.
  int32_t lane;
  bool is_awaited;
} assignment_t;

static inline bool vertex_has_programs(const vertex_t *vertex) {
  return vertex->task && device_launch_programs(&vertex->task->launch);
}

// Fills in an assignment for each vertex. They start as zeros.
void lanes_assign(const plan_t *plan, assignment_t *assignments);

#endif  // TDKIT_RUNTIME_GRAPH_LANES_H
