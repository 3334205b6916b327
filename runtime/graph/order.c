#include "runtime/graph/order.h"

order_t order_begin(arena_t *arena) {
  order_t order = {arena};
  VEC_PUSH(arena, &order.vertices, (vertex_t){0});
  return order;
}

static bool differ(const vertex_id_t *inputs, int count, vertex_id_t *out_only) {
  *out_only = VERTEX_START;
  for (int i = 0; i < count; ++i) {
    if (inputs[i] == VERTEX_START) continue;
    if (*out_only != VERTEX_START && inputs[i] != *out_only) return true;
    *out_only = inputs[i];
  }
  return false;
}

static void add_edge(order_t *order, vertex_id_t from, vertex_id_t to) {
  vertex_t *vertices = order->vertices.at;
  if (vertices[from].latest_output == to) return;
  vertices[from].latest_output = to;
  ++vertices[from].outputs.count;
  ++vertices[to].inputs.count;
  VEC_PUSH(order->arena, &order->inputs, from);
}

vertex_id_t order_add(order_t *order, vertex_kind_t kind, const task_t *task,
                      const vertex_id_t *inputs, int count) {
  vertex_id_t only = VERTEX_START;
  if (!differ(inputs, count, &only) && kind == VERTEX_JOIN) return only;
  vertex_id_t vertex = order->vertices.count;
  VEC_PUSH(order->arena, &order->vertices,
           (vertex_t){.task = task, .kind = kind, .inputs = {order->inputs.count}});
  add_edge(order, only, vertex);
  for (int i = 0; i < count; ++i) {
    if (inputs[i] != VERTEX_START) add_edge(order, inputs[i], vertex);
  }
  return vertex;
}

vertex_id_t order_join(order_t *order, vertex_list_t *group) {
  if (!group->count) return VERTEX_START;
  group->at[0] = order_add(order, VERTEX_JOIN, NULL, group->at, group->count);
  group->count = 1;
  return group->at[0];
}
