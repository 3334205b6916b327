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
  for (int i = 0; i < nested.count; ++i) {
    MlirOperation op = nested.at[i];
    if (!is_marked(op) && order_has_effect(op)) return;
    if (!is_marked(op)) continue;
    if (IR_EXISTS(mark) && !IR_SAME(mark, ir_attr(op, ASCEND_STRIPS))) return;
    mark = ir_attr(op, ASCEND_STRIPS);
  }
  if (!IR_EXISTS(mark)) return;
  ir_values_t values = flow_inputs(arena, control);
  for (int i = 0; i < values.count; ++i) {
    MlirAttribute own = ascend_strips_of(arena, values.at[i]);
    if (IR_EXISTS(own) && !IR_SAME(own, mark)) return;
  }
  values = ir_results(arena, control);
  for (int i = 0; i < values.count; ++i)
    if (ir_use_count(values.at[i]) && !IR_SAME(ascend_strips_of(arena, values.at[i]), mark)) return;
  for (int i = 0; i < nested.count; ++i) ir_remove_attr(nested.at[i], ASCEND_STRIPS);
  ir_set_attr(control, ASCEND_STRIPS, mark);
}

// Unmarked ops are sorted to the front, so those that cannot move there are fences.
static bool is_fence(arena_t *arena, MlirOperation op) {
  if (is_marked(op)) return false;
  if (flow_contains(arena, op, is_wait_or_signal) || flow_contains(arena, op, is_marked))
    return true;
  ir_values_t inputs = flow_inputs(arena, op);
  for (int i = 0; i < inputs.count; ++i)
    if (IR_EXISTS(ascend_strips_of(arena, inputs.at[i]))) return true;
  return false;
}

// 0 for an unmarked op, so those come first.
static int64_t class_id(MlirOperation op) { return ir_array_at(ir_attr(op, ASCEND_STRIPS), 0); }

void ascend_group_strips(arena_t *arena, MlirOperation function) {
  ir_ops_t controls = order_filter(arena, function, flow_is_control);
  for (int i = 0; i < controls.count; ++i) lift_mark(arena, controls.at[i]);
  order_segments_t segments = order_segments(arena, function, is_fence);
  for (int i = 0; i < segments.count; ++i) order_sort(segments.at[i], class_id);
}
