#include "lowering/analysis/axis_classes.h"

#include "lowering/analysis/axes.h"
#include "lowering/analysis/flow.h"

axis_class_t *axis_class_of(const axis_classes_t *classes, MlirValue tensor, int axis) {
  axis_class_t *class = (axis_class_t *)map_get(&classes->of_value, tensor.ptr) + axis;
  for (; class->parent; class = class->parent)
    if (class->parent->parent) class->parent = class->parent->parent;
  return class;
}

static void add_tensors(axis_classes_t *classes, ir_values_t values) {
  VEC_FOR_EACH(value, values) {
    int rank = ir_rank(ir_type(value));
    if (rank == 0) continue;
    map_set(&classes->of_value, value.ptr, ARENA_NEW(classes->arena, axis_class_t, rank));
    VEC_PUSH(classes->arena, &classes->tensors, value);
  }
}

static void tie(const axis_classes_t *classes, MlirValue x, int x_axis, MlirValue y, int y_axis) {
  axis_class_t *kept = axis_class_of(classes, x, x_axis);
  axis_class_t *other = axis_class_of(classes, y, y_axis);
  if (kept == other) return;
  other->parent = kept;
  kept->is_whole |= other->is_whole;
  kept->is_folded |= other->is_folded;
}

static void tie_all(const axis_classes_t *classes, MlirValue x, MlirValue y) {
  for (int axis = 0; axis < ir_rank(ir_type(x)); ++axis) tie(classes, x, axis, y, axis);
}

// Whether any slice of the result of `op` can be computed without the rest.
static bool can_compute_any_slice(MlirOperation op) {
  return IR_IS_ANY(op, OP_TD_SPLAT, OP_TD_BROADCAST, OP_TD_RANGE, OP_TILE_READ) ||
         IR_EXISTS(ir_constant_of(ir_result(op, 0)));
}

static void tie_through(const axis_classes_t *classes, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  bool is_tied[IR_MAX_RANK] = {false};
  bool splits =
      IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN) && classes->can_split && classes->can_split(op);
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue operand = ir_operand(op, i);
    for (int axis = 0; axis < ir_rank(ir_type(operand)); ++axis) {
      int to = axes_to_result(op, i, axis);
      if (splits && axis == ir_int_attr(op, "axis", 0)) {
        tie(classes, operand, axis, ir_is(op, OP_TD_SCAN) ? result : ir_operand(op, 0), axis);
        axis_class_of(classes, operand, axis)->is_folded = true;
        is_tied[axis] |= ir_is(op, OP_TD_SCAN);
      } else if (to == NO_AXIS || ir_size(ir_type(result), to) != ir_size(ir_type(operand), axis)) {
        axis_class_of(classes, operand, axis)->is_whole = true;
      } else {
        tie(classes, operand, axis, result, to);
        is_tied[to] = true;
      }
    }
  }
  for (int axis = 0; axis < ir_rank(ir_type(result)); ++axis)
    if (!is_tied[axis] && !can_compute_any_slice(op))
      axis_class_of(classes, result, axis)->is_whole = true;
  for (int i = 1; i < ir_result_count(op); ++i) tie_all(classes, ir_result(op, i), result);
}

static void tie_op(const axis_classes_t *classes, MlirOperation op) {
  if (IR_IS_ANY(op, OP_TD_SCATTER, OP_TD_ATOMIC)) {
    for (int i = 1; i < ir_operand_count(op); ++i)
      tie_all(classes, ir_operand(op, i), ir_operand(op, 0));
    if (ir_result_count(op)) tie_all(classes, ir_result(op, 0), ir_operand(op, 0));
  } else if (ir_has(op, TRAIT_FLOW)) {
    for (int i = 0; i < ir_operand_count(op); ++i)
      if (IR_EXISTS(flow_destination(op, i)))
        tie_all(classes, ir_operand(op, i), flow_destination(op, i));
  } else if (ir_result_count(op) && !ir_is(op, OP_TILE_RESTRIP)) {
    tie_through(classes, op);
  }
}

axis_classes_t axis_classes_find(arena_t *arena, MlirOperation function,
                                 bool (*can_split)(MlirOperation fold)) {
  axis_classes_t classes = {arena, {arena}, can_split};
  add_tensors(&classes, ir_arguments(arena, ir_body(function, 0)));
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  VEC_FOR_EACH(op, ops) {
    add_tensors(&classes, ir_results(arena, op));
    for (int region = 0; region < ir_region_count(op); ++region)
      add_tensors(&classes, ir_arguments(arena, ir_body(op, region)));
  }
  VEC_FOR_EACH(tensor, classes.tensors) tie_all(&classes, tensor, flow_variable(tensor));
  VEC_FOR_EACH(op, ops) tie_op(&classes, op);
  VEC_FOR_EACH(tensor, classes.tensors) {
    for (int axis = 0; axis < ir_rank(ir_type(tensor)); ++axis) {
      axis_class_t *class = axis_class_of(&classes, tensor, axis);
      VEC_PUSH(arena, &class->tensors, tensor);
    }
  }
  return classes;
}
