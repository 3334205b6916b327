#include "lowering/cpu/plan/extent.h"

extent_t extent_before(ir_builder_t *b, MlirOperation place, int64_t size) {
  return (extent_t){{b, place, .values = {b->arena}}, size};
}

static void add_bound(extent_t *extent, MlirValue bound) {
  for (int i = 0; i < extent->bounds.count; ++i)
    if (IR_SAME(extent->bounds.at[i], bound)) return;
  VEC_PUSH(extent->ahead.b->arena, &extent->bounds, bound);
}

bool extent_cover(extent_t *extent, MlirValue bound) {
  int64_t known = 0;
  if (ir_match_int(bound, &known) && known >= extent->size) return false;
  bound = lookahead_value(&extent->ahead, bound);
  if (IR_EXISTS(bound)) add_bound(extent, bound);
  return IR_EXISTS(bound);
}

bool extent_cover_fallback(extent_t *extent, MlirOperation guard) {
  ir_builder_t *b = extent->ahead.b;
  MlirValue holds = lookahead_value(&extent->ahead, ir_operand(guard, 0));
  if (IR_EXISTS(holds))
    add_bound(extent, ir_select(b, holds, ir_i64(b, 0), ir_i64(b, extent->size)));
  return IR_EXISTS(holds);
}

MlirValue extent_value(extent_t *extent, int64_t multiple, int64_t slack) {
  ir_builder_t *b = extent->ahead.b;
  MlirValue value = ir_i64(b, 0);
  for (int i = 0; i < extent->bounds.count; ++i)
    value = ir_binary(b, OP_MAXSI, value, extent->bounds.at[i]);
  value = ir_binary_int(b, OP_MINSI, value, extent->size);
  if (multiple == 1 && slack == 0) return value;
  value = ir_binary_int(b, OP_ANDI, ir_add_int(b, value, multiple - 1), -multiple);
  return ir_binary_int(b, OP_MINSI, ir_add_int(b, value, slack), extent->size);
}

bool extent_was_visited(map_t *visited, MlirValue tile, int axis) {
  uint32_t *axes = MAP_RECORD(visited, tile.ptr, uint32_t);
  bool was_visited = *axes & (1U << axis);
  *axes |= 1U << axis;
  return was_visited;
}
