#include "lowering/import/tensors.h"

MlirValue import_any(ir_builder_t *b, MlirValue bools) {
  if (!ir_is_tensor(ir_type(bools))) return bools;
  ir_shape_t flat = {1, {ir_element_count(ir_type(bools))}};
  return ir_reduce(b, OP_ORI, ir_reshape(b, bools, flat), 0);
}

MlirValue import_zero(ir_builder_t *b, MlirType type) {
  if (!ir_is_desc(type)) return ir_zero(b, type);
  MlirType block = ir_desc_block(type);
  ir_values_t operands = IR_VALUES(ir_zero(b, ir_ptr_type(ir_element(block))));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i32(b, 0));
  for (int axis = 0; axis < ir_rank(block); ++axis) VEC_PUSH(b->arena, &operands, ir_i64(b, 1));
  return IR_CREATE_VALUE(b, OP_TD_MAKE_DESC, operands, IR_TYPES(type));
}
