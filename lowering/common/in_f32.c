#include "lowering/common/in_f32.h"

#include "lowering/common/narrow_floats.h"

static void retype(MlirValue value) {
  MlirType f32 = mlirF32TypeGet(mlirTypeGetContext(ir_type(value)));
  mlirValueSetType(value, ir_with_element(ir_type(value), f32));
}

void in_f32_operand(arena_t *arena, MlirOperation op, int operand) {
  MlirValue x = ir_operand(op, operand);
  if (!narrow_is(ir_type(x))) return;
  ir_builder_t b = ir_builder_before(arena, op);
  mlirOperationSetOperand(op, operand, ir_convert(&b, x, ir_f32_type(&b)));
}

void in_f32_operands(arena_t *arena, MlirOperation op) {
  for (int i = 0; i < ir_operand_count(op); ++i) in_f32_operand(arena, op, i);
}

void in_f32_result(arena_t *arena, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  MlirType narrow = ir_element(ir_type(result));
  if (!narrow_is(narrow)) return;
  retype(result);
  ir_builder_t b = ir_builder_after(arena, op);
  MlirValue rounded = ir_convert(&b, result, narrow);
  MlirOperation rounding = ir_producer(rounded);
  mlirValueReplaceAllUsesExcept(result, rounded, 1, &rounding);
}

void in_f32(arena_t *arena, MlirOperation op) {
  in_f32_operands(arena, op);
  in_f32_result(arena, op);
}

void in_f32_fold(arena_t *arena, MlirOperation fold, MlirOperation step) {
  if (!narrow_is(ir_type(ir_operand(fold, 0)))) return;
  in_f32(arena, fold);
  for (int i = 0; i < 2; ++i) retype(ir_argument(ir_body(fold, 0), i));
  retype(ir_result(step, 0));
}
