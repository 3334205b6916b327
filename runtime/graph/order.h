// Which launches wait for which, as vertices and edges.
#ifndef TDKIT_RUNTIME_GRAPH_ORDER_H
#define TDKIT_RUNTIME_GRAPH_ORDER_H

#include "base/arena.h"
#include "runtime/graph/recording.h"

// Vertices are numbered so that every edge leads to a higher one. Number 0 stands for the start of
// the run, and so also for "nothing to wait for".
typedef int32_t vertex_id_t;
enum { VERTEX_START = 0 };

typedef enum vertex_kind_t {
  // Done when its inputs are. If a thousand launches wait for a thousand others, a join between
  // them takes two thousand edges in place of a million.
  VERTEX_JOIN,
  VERTEX_TASK,
  // A join that frees memory of the ring. No data passes through it, so neither does a failure.
  VERTEX_RING,
} vertex_kind_t;

// Part of an array of vertex numbers.
typedef struct edges_t {
  int32_t first, count;
} edges_t;

typedef struct vertex_t {
  const task_t *task;  // NULL unless it is a VERTEX_TASK.
  vertex_kind_t kind;
  vertex_id_t latest_output;  // Finds a repeated edge while the order is being built.
  edges_t inputs, outputs;
} vertex_t;

typedef VEC(vertex_id_t) vertex_list_t;

// An order that is being built.
typedef struct order_t {
  arena_t *arena;
  VEC(vertex_t) vertices;
  vertex_list_t inputs;
} order_t;

order_t order_begin(arena_t *arena);

// `inputs` may repeat, and may hold VERTEX_START. A VERTEX_JOIN is only added if it has two
// different inputs; otherwise the result is its input.
vertex_id_t order_add(order_t *order, vertex_kind_t kind, const task_t *task,
                      const vertex_id_t *inputs, int count);

// Replaces the members of `group` by their join, and returns that.
vertex_id_t order_join(order_t *order, vertex_list_t *group);

#endif  // TDKIT_RUNTIME_GRAPH_ORDER_H
