#include "dialect/ir_build.h"

MlirValue ir_range(ir_builder_t *b, int64_t count) {
  return IR_CREATE_VALUE(b, OP_TD_RANGE, IR_NONE,
                         IR_TYPES(ir_tensor_type((ir_shape_t){1, {count}}, ir_int_type(b, 32))));
}

MlirValue ir_splat(ir_builder_t *b, MlirValue scalar, MlirType like) {
  if (ir_rank(like) == 0) return scalar;
  MlirType type = ir_with_element(like, ir_type(scalar));
  MlirAttribute constant = ir_constant_of(scalar);
  if (IR_EXISTS(constant)) return ir_constant(b, type, constant);
  return IR_CREATE_VALUE(b, ir_is_tensor(like) ? OP_TD_SPLAT : OP_VECTOR_BROADCAST,
                         IR_VALUES(scalar), IR_TYPES(type));
}

MlirValue ir_broadcast(ir_builder_t *b, MlirValue tensor, ir_shape_t shape) {
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(tensor)));
  if (IR_SAME(type, ir_type(tensor))) return tensor;
  return IR_CREATE_VALUE(b, OP_TD_BROADCAST, IR_VALUES(tensor), IR_TYPES(type));
}

MlirValue ir_spread(ir_builder_t *b, MlirValue line, int axis, MlirType like) {
  ir_shape_t thin = ir_shape(like);
  for (int other = 0; other < thin.rank; ++other)
    if (other != axis) thin.size[other] = 1;
  return ir_broadcast(b, ir_reshape(b, line, thin), ir_shape(like));
}

MlirValue ir_reshape(ir_builder_t *b, MlirValue tensor, ir_shape_t shape) {
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(tensor)));
  if (IR_SAME(type, ir_type(tensor))) return tensor;
  return IR_CREATE_VALUE(b, shape.rank ? OP_TD_RESHAPE : OP_TD_ITEM, IR_VALUES(tensor),
                         IR_TYPES(type));
}

MlirValue ir_slice(ir_builder_t *b, MlirValue tensor, int axis, int64_t first, int64_t count) {
  ir_shape_t shape = ir_shape(ir_type(tensor));
  shape.size[axis] = count;
  int32_t offsets[IR_MAX_RANK] = {0};
  offsets[axis] = (int32_t)first;
  return IR_CREATE_VALUE(b, OP_TD_SLICE, IR_VALUES(tensor),
                         IR_TYPES(ir_tensor_type(shape, ir_element(ir_type(tensor)))),
                         IR_ATTRS({"offsets", ir_i32_array_attr(b, shape.rank, offsets)}));
}

MlirValue ir_concat(ir_builder_t *b, MlirValue front, MlirValue back, int axis) {
  ir_shape_t shape = ir_shape(ir_type(front));
  shape.size[axis] += ir_size(ir_type(back), axis);
  return IR_CREATE_VALUE(b, OP_TD_CONCAT, IR_VALUES(front, back),
                         IR_TYPES(ir_tensor_type(shape, ir_element(ir_type(front)))),
                         IR_ATTRS({"axis", ir_i32_attr(b, axis)}));
}

MlirValue ir_take(ir_builder_t *b, MlirValue tensor, MlirValue indices, int axis) {
  return IR_CREATE_VALUE(b, OP_TD_TAKE, IR_VALUES(tensor, indices),
                         IR_TYPES(ir_with_element(ir_type(indices), ir_element(ir_type(tensor)))),
                         IR_ATTRS({"axis", ir_i32_attr(b, axis)}));
}

MlirValue ir_reduce(ir_builder_t *b, op_t kind, MlirValue tensor, int axis) {
  MlirType element = ir_element(ir_type(tensor));
  ir_shape_t shape = ir_shape(ir_type(tensor));
  --shape.rank;
  for (int i = axis; i < shape.rank; ++i) shape.size[i] = shape.size[i + 1];
  MlirOperation op =
      IR_CREATE(b, OP_TD_REDUCE, IR_VALUES(tensor), IR_TYPES(ir_tensor_type(shape, element)),
                IR_ATTRS({"axis", ir_i32_attr(b, axis)}), .regions = 1);
  MlirBlock pair = ir_add_block(b, op, 0, IR_TYPES(element, element));
  ir_builder_t body = ir_builder_at_end(b->arena, pair, b->location);
  MlirValue combined = ir_binary(&body, kind, ir_argument(pair, 0), ir_argument(pair, 1));
  IR_CREATE(&body, OP_TD_YIELD, IR_VALUES(combined));
  return ir_result(op, 0);
}
