#include "lowering/analysis/scalars.h"
#include "lowering/analysis/flow.h"

MlirAttribute scalar_parameter_attr(MlirValue value, const char *name) {
  if (ir_parameter_position(value) < 0) return mlirAttributeGetNull();
  return ir_parameter_attr(flow_owner(value), ir_position(value), name);
}

MlirValue scalar_floor_divide(ir_builder_t *b, MlirValue x, int64_t divisor) {
  if (divisor == 1) return x;
  if (is_power_of_two(divisor)) return ir_binary_int(b, OP_SHRSI, x, floor_log2(divisor));
  MlirValue lowered = ir_select(b, ir_cmpi_int(b, IR_SLT, x, 0), ir_add_int(b, x, 1 - divisor), x);
  return ir_binary_int(b, OP_DIVSI, lowered, divisor);
}

MlirValue scalar_add_to_address(ir_builder_t *b, MlirValue address, MlirValue elements,
                                MlirType pointer) {
  elements = ir_resize_signed(b, elements, 64);
  return ir_add(b, address, ir_mul_int(b, elements, ir_pointee_bytes(pointer)));
}

MlirValue scalar_filling(ir_builder_t *b, MlirValue value) {
  MlirAttribute constant = ir_constant_of(value);
  if (ir_rank(ir_type(value)) > 0 && IR_EXISTS(constant)) {
    return ir_constant(b, ir_element(ir_type(value)), constant);
  }
  while (ir_has(ir_producer(value), TRAIT_KEEPS_ALL)) {
    value = ir_operand(ir_producer(value), 0);
  }
  return ir_rank(ir_type(value)) == 0 ? value : IR_NO_VALUE;
}

bool scalar_is_zero(MlirValue value) {
  double number = 1;
  return ir_equals_int(value, 0) || (ir_match_float(value, &number) && number == 0);
}

MlirOperation scalar_combiner(MlirOperation fold) {
  MlirBlock body = ir_body(fold, 0);
  MlirOperation step = ir_producer(ir_operand(ir_terminator(fold, 0), 0));
  bool is_plain = IR_EXISTS(step) && ir_operand_count(fold) == 1 && ir_operand_count(step) == 2 &&
                  IR_SAME(ir_only_user(ir_argument(body, 0)), step) &&
                  IR_SAME(ir_only_user(ir_argument(body, 1)), step) &&
                  ir_use_count(ir_result(step, 0)) == 1;
  return is_plain ? step : IR_NO_OP;
}
