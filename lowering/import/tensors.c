#include "lowering/import/tensors.h"

MlirValue import_any(ir_builder_t *b, MlirValue bools) {
  if (!ir_is_tensor(ir_type(bools))) return bools;
  MlirType i1 = ir_int_type(b, 1);
  MlirValue flat = ir_reshape(b, bools, (ir_shape_t){1, {ir_element_count(ir_type(bools))}});
  MlirOperation reduce = IR_CREATE(b, OP_TD_REDUCE, IR_VALUES(flat), IR_TYPES(i1),
                                   IR_ATTRS({"axis", ir_i32_attr(b, 0)}), .regions = 1);
  MlirBlock body = ir_add_block(b, reduce, 0, IR_TYPES(i1, i1));
  ir_builder_t inside = ir_builder_at_end(b->arena, body, b->location);
  IR_CREATE(&inside, OP_TD_YIELD,
            IR_VALUES(ir_or(&inside, ir_argument(body, 0), ir_argument(body, 1))));
  return ir_result(reduce, 0);
}

MlirValue import_zero(ir_builder_t *b, MlirType type) {
  if (!ir_is_desc(type)) return ir_zero(b, type);
  MlirType block = ir_desc_block(type);
  ir_values_t operands = IR_VALUES(ir_zero(b, ir_ptr_type(ir_element(block))));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i32(b, 0));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i64(b, 1));
  return IR_CREATE_VALUE(b, OP_TD_MAKE_DESC, operands, IR_TYPES(type));
}
