#include "lowering/ascend/order.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/slice.h"
#include "lowering/ascend/machine.h"

order_blocks_t order_blocks(arena_t *arena, MlirOperation function) {
  order_blocks_t blocks = {0};
  VEC_PUSH(arena, &blocks, ir_body(function, 0));
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    for (int region = 0; flow_is_control(ops.at[i]) && region < ir_region_count(ops.at[i]);
         ++region)
      if (IR_EXISTS(ir_body(ops.at[i], region)))
        VEC_PUSH(arena, &blocks, ir_body(ops.at[i], region));
  }
  return blocks;
}

order_segments_t order_segments(arena_t *arena, MlirBlock block,
                                bool (*is_fence)(arena_t *, MlirOperation)) {
  order_segments_t segments = {0};
  ir_ops_t segment = {0};
  IR_FOR_EACH_OP(op, block) {
    if (IR_EXISTS(mlirOperationGetNextInBlock(op)) && !is_fence(arena, op)) {
      VEC_PUSH(arena, &segment, op);
    } else if (segment.count) {
      VEC_PUSH(arena, &segments, segment);
      segment = (ir_ops_t){0};
    }
  }
  return segments;
}

void order_sort(ir_ops_t ops, int64_t (*key)(MlirOperation)) {
  MlirOperation end = mlirOperationGetNextInBlock(ops.at[ops.count - 1]);
  for (int64_t current = INT64_MIN; current != INT64_MAX;) {
    int64_t next = INT64_MAX;
    for (int i = 0; i < ops.count; ++i) {
      int64_t own = key(ops.at[i]);
      if (own == current) mlirOperationMoveBefore(ops.at[i], end);
      if (own > current) next = min64(next, own);
    }
    current = next;
  }
}

bool order_has_effect(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) || ascend_is_ring_op(op) ||
         IR_IS_ANY(op, OP_TD_ASSERT, OP_TD_BARRIER, OP_TILE_MEET, OP_TILE_PTO, OP_TILE_SET);
}

ir_ops_t order_effects(arena_t *arena, MlirOperation function) {
  ir_ops_t all = ir_collect(arena, function, OP_ANY);
  ir_ops_t effects = {0};
  for (int i = 0; i < all.count; ++i)
    if (order_has_effect(all.at[i])) VEC_PUSH(arena, &effects, all.at[i]);
  return effects;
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
  slice_keep_only(arena, function, order_effects(arena, function));
}
