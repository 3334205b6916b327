// Finds the earlier launches that a use of memory conflicts with, without looking at each of them.
#ifndef TDKIT_RUNTIME_GRAPH_HISTORY_H
#define TDKIT_RUNTIME_GRAPH_HISTORY_H

#include "runtime/graph/order.h"

typedef struct history_t history_t;

// Knows the regions of all the tasks, none of which has happened yet.
history_t *history_create(order_t *order, const recording_t *recording);

// Adds the next task to the order, behind its conflicts and also behind `inputs`, which is left
// with all of them.
vertex_id_t history_add(history_t *history, const task_t *task, vertex_list_t *inputs);

#endif  // TDKIT_RUNTIME_GRAPH_HISTORY_H
