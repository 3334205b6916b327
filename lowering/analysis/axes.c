#include "lowering/analysis/axes.h"

#include "lowering/analysis/dot.h"

int axes_innermost(MlirType type) {
  for (int axis = ir_rank(type) - 1; axis >= 0; --axis)
    if (ir_size(type, axis) > 1) return axis;
  return ir_rank(type) - 1;
}

// An axis survives a reshape if its size and the number of elements before it do.
static int axis_after_reshape(MlirType from, int axis, MlirType to) {
  int64_t before = 1;
  for (int earlier = 0; earlier < axis; ++earlier) before *= ir_size(from, earlier);
  int64_t passed = 1;
  for (int candidate = 0; candidate < ir_rank(to); ++candidate) {
    if (passed == before && ir_size(to, candidate) == ir_size(from, axis)) return candidate;
    passed *= ir_size(to, candidate);
  }
  return NO_AXIS;
}

static int axis_after_dot(MlirOperation dot, int operand, int axis) {
  if (operand == DOT_MASK) operand = dot_masked_operand(dot);
  return operand != DOT_ACC && axis == dot_contracted_axis(dot, operand) ? NO_AXIS : axis;
}

static int axis_after_transpose(MlirOperation transpose, int axis) {
  MlirAttribute order = ir_attr(transpose, "order");
  for (int position = 0; position < ir_array_size(order); ++position)
    if (ir_array_at(order, position) == axis) return position;
  return NO_AXIS;
}

int axes_to_result(MlirOperation op, int operand, int axis) {
  MlirType from = ir_type(ir_operand(op, operand));
  if (ir_size(from, axis) == 1 || ir_result_count(op) == 0) return NO_AXIS;
  MlirType to = ir_type(ir_result(op, 0));

  if (ir_has(op, TRAIT_ELEMENTWISE) || IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_GATHER, OP_TILE_COPY))
    return axis;
  if (ir_is(op, OP_TD_TRANSPOSE)) return axis_after_transpose(op, axis);
  if (ir_is(op, OP_TD_RESHAPE)) return axis_after_reshape(from, axis, to);
  if (ir_is(op, OP_TD_SLICE)) return ir_size(from, axis) == ir_size(to, axis) ? axis : NO_AXIS;
  if (dot_is(op)) return axis_after_dot(op, operand, axis);
  if (ir_is(op, OP_TD_TAKE) && operand == 1) return axis;

  int64_t own_axis = ir_int_attr(op, "axis", NO_AXIS);
  if (axis == own_axis) return NO_AXIS;
  if (ir_is(op, OP_TD_REDUCE)) return axis > own_axis ? axis - 1 : axis;
  return IR_IS_ANY(op, OP_TD_SCAN, OP_TD_CONCAT, OP_TD_TAKE) ? axis : NO_AXIS;
}

int axes_to_operand(MlirOperation op, int operand, int result_axis) {
  if (result_axis == NO_AXIS) return NO_AXIS;
  for (int axis = 0; axis < ir_rank(ir_type(ir_operand(op, operand))); ++axis)
    if (axes_to_result(op, operand, axis) == result_axis) return axis;
  return NO_AXIS;
}

bool axes_is_view(MlirOperation op) {
  if (!ir_is(op, OP_TD_RESHAPE))
    return IR_IS_ANY(op, OP_TD_SPLAT, OP_TD_BROADCAST, OP_TD_TRANSPOSE);
  MlirType source = ir_type(ir_operand(op, 0));
  for (int axis = 0; axis < ir_rank(source); ++axis)
    if (ir_size(source, axis) > 1 && axes_to_result(op, 0, axis) == NO_AXIS) return false;
  return true;
}
