// Rules that make tensors and change their shapes.
#include "dialect/builder/builder.h"

static MlirValue range(const call_t *call) {
  return ir_range(call->ir, builder_sizes(call, 0).size[0]);
}

static MlirValue full(const call_t *call) {
  return builder_value_as(call, 1, builder_sizes(call, 2), builder_dtype(call, 0));
}

static MlirValue reshape_to(const call_t *call, ir_shape_t shape) {
  MlirValue x = builder_value(call, 0);
  return builder_failed(call->builder) ? IR_NO_VALUE : ir_reshape(call->ir, x, shape);
}

static MlirValue reshape(const call_t *call) { return reshape_to(call, builder_sizes(call, 1)); }

static MlirValue lay_along(const call_t *call, int axis) {
  ir_shape_t vector = builder_common_shape(call, 0, 1);
  if (vector.rank == 0) return builder_value(call, 0);
  if (vector.rank != 1) return builder_fail(call->builder, "needs a vector or a scalar");
  ir_shape_t matrix = {2, {1, 1}};
  matrix.size[axis] = vector.size[0];
  return reshape_to(call, matrix);
}

static MlirValue column(const call_t *call) { return lay_along(call, 0); }
static MlirValue row(const call_t *call) { return lay_along(call, 1); }

static MlirValue transpose(const call_t *call) {
  MlirValue x = builder_value(call, 0);
  ir_shape_t shape = builder_common_shape(call, 0, 1);
  if (shape.rank == 0) return x;
  if (shape.rank == 1) return builder_fail(call->builder, "a vector has only one axis");
  int32_t order[IR_MAX_RANK];  // Swaps the last two axes.
  for (int axis = 0; axis < shape.rank; ++axis) {
    order[axis] = axis < shape.rank - 2 ? axis : (2 * shape.rank) - 3 - axis;
    shape.size[axis] = ir_size(ir_type(x), order[axis]);
  }
  return IR_CREATE_VALUE(call->ir, OP_TD_TRANSPOSE, IR_VALUES(x),
                         IR_TYPES(ir_tensor_type(shape, ir_element(ir_type(x)))),
                         IR_ATTRS({"order", ir_i32_array_attr(call->ir, shape.rank, order)}));
}

const rule_t builder_shape_rules[] = {
    {"range", range, 1, 1},
    {"full", full, 2, 2 + TD_MAX_RANK},
    {"reshape", reshape, 2, 1 + TD_MAX_RANK},
    {"column", column, 1, 1},
    {"row", row, 1, 1},
    {"transpose", transpose, 1, 1},
    {0},
};
