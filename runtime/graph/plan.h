// A recording made ready to run: its launches in their order, and its temporaries in the ring.
#ifndef TDKIT_RUNTIME_GRAPH_PLAN_H
#define TDKIT_RUNTIME_GRAPH_PLAN_H

#include "runtime/graph/order.h"

typedef struct plan_t {
  vertex_t *vertices;
  vertex_id_t *inputs, *outputs;  // What the vertices' `edges_t` are parts of.
  int32_t vertex_count;
  int32_t end_count;            // Of the vertices without outputs.
  const task_t *most_together;  // The widest of those whose programs start together, or NULL.
  void *ring;                   // On the device.
} plan_t;

// Also points the tasks' arguments at the new ring.
td_status_t plan_create(const recording_t *recording, plan_t **out_plan, td_error_t *error);

// Accepts NULL.
void plan_destroy(plan_t *plan, td_device_t *device);

#endif  // TDKIT_RUNTIME_GRAPH_PLAN_H
