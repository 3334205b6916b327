#include "lowering/common/in_f32.h"

#include "lowering/common/axes.h"
#include "lowering/common/dot.h"
#include "lowering/common/narrow_floats.h"

static void retype(MlirValue value) {
  MlirType f32 = mlirF32TypeGet(mlirTypeGetContext(ir_type(value)));
  mlirValueSetType(value, ir_with_element(ir_type(value), f32));
}

static void widen_operand(arena_t *arena, MlirOperation op, int operand) {
  MlirValue x = ir_operand(op, operand);
  if (!narrow_is(ir_type(x))) return;
  ir_builder_t b = ir_builder_before(arena, op);
  mlirOperationSetOperand(op, operand, ir_convert(&b, x, ir_f32_type(&b)));
}

static void widen_result(arena_t *arena, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  MlirType narrow = ir_element(ir_type(result));
  if (!narrow_is(narrow)) return;
  retype(result);
  ir_builder_t b = ir_builder_after(arena, op);
  MlirValue rounded = ir_convert(&b, result, narrow);
  MlirOperation rounding = ir_producer(rounded);
  mlirValueReplaceAllUsesExcept(result, rounded, 1, &rounding);
}

bool in_f32_is_arithmetic(MlirOperation op) {
  return axes_is_elementwise(op) &&
         !IR_IS_ANY(op, "arith.select", "arith.bitcast", "arith.extf", "arith.truncf");
}

void in_f32(arena_t *arena, MlirOperation op) {
  for (int i = 0; i < ir_operand_count(op); ++i) widen_operand(arena, op, i);
  widen_result(arena, op);
}

MlirType in_f32_sum(arena_t *arena, MlirOperation dot) {
  widen_operand(arena, dot, DOT_ACC);
  widen_result(arena, dot);
  return ir_element(ir_type(ir_result(dot, 0)));
}

void in_f32_fold(arena_t *arena, MlirOperation fold, MlirOperation step) {
  if (!narrow_is(ir_type(ir_operand(fold, 0)))) return;
  in_f32(arena, fold);
  for (int i = 0; i < 2; ++i) retype(ir_argument(ir_body(fold, 0), i));
  retype(ir_result(step, 0));
}
