// Brings together the ops that have the same ascend.strips mark. Each run of them becomes a loop
// over strips, and a value that passes between two runs must be stored for all strips. So the fewer
// runs, the better.
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/strips/strips.h"

static bool is_marked(MlirOperation op) { return ir_has_attr(op, ASCEND_STRIPS); }

static bool is_wait_or_signal(MlirOperation op) {
  return ascend_is_ring_op(op) || ir_is(op, OP_TD_BARRIER) ||
         (ir_is(op, OP_TILE_MEET) && ir_has_attr(op, "all_strips"));
}

// If a loop or branch works only on the strips of one axis class, this moves their mark from its
// ops to itself. It then runs whole for one strip after another, and what it carries exists only
// for one.
static void lift_mark(arena_t *arena, MlirOperation control) {
  MlirAttribute mark = mlirAttributeGetNull();
  ir_ops_t nested = ir_collect(arena, control, OP_ANY);
  VEC_FOR_EACH(op, nested) {
    if (!is_marked(op) && order_has_effect(op)) return;
    if (!is_marked(op)) continue;
    if (IR_EXISTS(mark) && !IR_SAME(mark, ir_attr(op, ASCEND_STRIPS))) return;
    mark = ir_attr(op, ASCEND_STRIPS);
  }
  if (!IR_EXISTS(mark)) return;
  VEC_FOR_EACH(input, flow_inputs(arena, control)) {
    MlirAttribute own = ascend_strips_of(arena, input);
    if (IR_EXISTS(own) && !IR_SAME(own, mark)) return;
  }
  VEC_FOR_EACH(result, ir_results(arena, control))
    if (ir_use_count(result) && !IR_SAME(ascend_strips_of(arena, result), mark)) return;
  for (int i = 0; i < nested.count; ++i) ir_remove_attr(nested.at[i], ASCEND_STRIPS);
  ir_set_attr(control, ASCEND_STRIPS, mark);
}

// Unmarked ops are sorted to the front, so those that cannot move there are fences.
static bool is_fence(arena_t *arena, MlirOperation op) {
  if (is_marked(op)) return false;
  if (flow_contains(arena, op, is_wait_or_signal) || flow_contains(arena, op, is_marked))
    return true;
  VEC_FOR_EACH(input, flow_inputs(arena, op))
    if (IR_EXISTS(ascend_strips_of(arena, input))) return true;
  return false;
}

static bool pins_order(MlirOperation op) {
  return order_has_effect(op) && !IR_IS_ANY(op, OP_TILE_HOLD, OP_TILE_CARRY);
}

static bool is_fence_for_passes(arena_t *arena, MlirOperation op) {
  return !ascend_ends_pass(op) && (is_fence(arena, op) || flow_contains(arena, op, pins_order));
}

// 0 for an unmarked op, so those come first.
static int64_t class_id(MlirOperation op) { return ir_array_at(ir_attr(op, ASCEND_STRIPS), 0); }

void ascend_group_strips(arena_t *arena, MlirOperation function) {
  VEC_FOR_EACH(control, order_filter(arena, function, flow_is_control)) lift_mark(arena, control);
  if (order_filter(arena, function, ascend_ends_pass).count)
    VEC_FOR_EACH(ops, order_segments(arena, function, is_fence_for_passes))
      ascend_order_passes(arena, ops);
  VEC_FOR_EACH(ops, order_segments(arena, function, is_fence)) order_sort(ops, class_id);
}
