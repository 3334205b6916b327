#include "lowering/import/tensors.h"

MlirValue import_reshape(ir_builder_t *b, MlirValue tensor, ir_shape_t shape) {
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(tensor)));
  if (IR_SAME(type, ir_type(tensor))) return tensor;
  return IR_CREATE_VALUE(b, shape.rank ? "td.reshape" : "td.item", IR_VALUES(tensor),
                         IR_TYPES(type));
}

MlirValue import_slice(ir_builder_t *b, MlirValue tensor, int axis, int64_t first, int64_t count) {
  ir_shape_t shape = ir_shape(ir_type(tensor));
  shape.size[axis] = count;
  int32_t offsets[IR_MAX_RANK] = {0};
  offsets[axis] = (int32_t)first;
  return IR_CREATE_VALUE(b, "td.slice", IR_VALUES(tensor),
                         IR_TYPES(ir_tensor_type(shape, ir_element(ir_type(tensor)))),
                         IR_ATTRS({"offsets", ir_i32_array_attr(b, shape.rank, offsets)}));
}

MlirValue import_concat(ir_builder_t *b, MlirValue front, MlirValue back, int axis) {
  ir_shape_t shape = ir_shape(ir_type(front));
  shape.size[axis] += ir_size(ir_type(back), axis);
  return IR_CREATE_VALUE(b, "td.concat", IR_VALUES(front, back),
                         IR_TYPES(ir_tensor_type(shape, ir_element(ir_type(front)))),
                         IR_ATTRS({"axis", ir_i32_attr(b, axis)}));
}

MlirValue import_any(ir_builder_t *b, MlirValue bools) {
  if (!ir_is_tensor(ir_type(bools))) return bools;
  MlirType i1 = ir_int_type(b, 1);
  MlirValue flat = import_reshape(b, bools, (ir_shape_t){1, {ir_element_count(ir_type(bools))}});
  MlirOperation reduce = IR_CREATE(b, "td.reduce", IR_VALUES(flat), IR_TYPES(i1),
                                   IR_ATTRS({"axis", ir_i32_attr(b, 0)}), .regions = 1);
  MlirBlock body = ir_add_block(b, reduce, 0, IR_TYPES(i1, i1));
  ir_builder_t inside = ir_builder_at_end(b->arena, body, b->location);
  IR_CREATE(&inside, "td.yield",
            IR_VALUES(ir_or(&inside, ir_argument(body, 0), ir_argument(body, 1))));
  return ir_result(reduce, 0);
}

MlirValue import_zero(ir_builder_t *b, MlirType type) {
  if (ir_is_ptr(ir_element(type)))
    return ir_cast(b, "td.ptr_cast", ir_zero(b, ir_with_int_element(type, 64)), ir_element(type));
  if (!ir_is_desc(type)) return ir_zero(b, type);
  MlirType block = ir_desc_block(type);
  ir_values_t operands = IR_VALUES(import_zero(b, ir_ptr_type(ir_element(block))));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i32(b, 0));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i64(b, 1));
  return IR_CREATE_VALUE(b, "td.make_desc", operands, IR_TYPES(type));
}
