#include "lowering/ascend/order.h"
#include "lowering/analysis/slice.h"
#include "lowering/ascend/machine.h"

static void add_segments(arena_t *arena, order_segments_t *segments, MlirBlock block,
                         bool (*is_fence)(arena_t *, MlirOperation)) {
  ir_ops_t ops = ir_block_ops(arena, block);
  for (int first = 0, end = 0; end < ops.count; ++end) {
    if (end < ops.count - 1 && !is_fence(arena, ops.at[end])) continue;
    if (end > first) VEC_PUSH(arena, segments, (ir_ops_t){ops.at + first, end - first});
    first = end + 1;
  }
}

order_segments_t order_segments(arena_t *arena, MlirOperation function,
                                bool (*is_fence)(arena_t *, MlirOperation)) {
  order_segments_t segments = {0};
  add_segments(arena, &segments, ir_body(function, 0), is_fence);
  VEC_FOR_EACH(control, order_filter(arena, function, flow_is_control))
    for (int region = 0; region < ir_region_count(control); ++region)
      add_segments(arena, &segments, ir_body(control, region), is_fence);
  return segments;
}

void order_sort(ir_ops_t ops, int64_t (*key)(MlirOperation)) {
  MlirOperation end = mlirOperationGetNextInBlock(ops.at[ops.count - 1]);
  for (int64_t current = INT64_MIN; current != INT64_MAX;) {
    int64_t next = INT64_MAX;
    VEC_FOR_EACH(op, ops) {
      int64_t own = key(op);
      if (own == current) mlirOperationMoveBefore(op, end);
      if (own > current) next = min64(next, own);
    }
    current = next;
  }
}

bool order_has_effect(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) || ascend_is_ring_op(op) ||
         IR_IS_ANY(op, OP_TD_ASSERT, OP_TD_BARRIER, OP_TILE_MEET, OP_TILE_PTO, OP_TILE_SET,
                   OP_TILE_ORDER, OP_TILE_HOLD, OP_TILE_CARRY);
}

ir_ops_t order_filter(arena_t *arena, MlirOperation function, bool (*test)(MlirOperation)) {
  ir_ops_t passed = {0};
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY))
    if (test(op)) VEC_PUSH(arena, &passed, op);
  return passed;
}

static bool follows_elementwise(MlirValue value, MlirOperation read, map_t *seen) {
  MlirOperation producer = ir_producer(value);
  if (IR_SAME(producer, read)) return true;
  if (!ir_has(producer, TRAIT_ELEMENTWISE) || map_get(seen, value.ptr)) return false;
  ir_map(seen, value, value);
  for (int i = 0; i < ir_operand_count(producer); ++i)
    if (follows_elementwise(ir_operand(producer, i), read, seen)) return true;
  return false;
}

bool order_follows_elementwise(arena_t *arena, MlirValue value, MlirOperation read) {
  return follows_elementwise(value, read, &(map_t){arena});
}

void order_remove_dead(arena_t *arena, MlirOperation function) {
  slice_keep_only(arena, function, order_filter(arena, function, order_has_effect));
}
