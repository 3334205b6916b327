// td-avoid-poison: gives a value to what LLVM would make poison: a shift by the width or more, a
// float that does not fit its integer, and a division by zero. LLVM may delete all code that
// depends on poison, the clamp of an index and the test of checked mode included.
//
//   arith.shli %x, %n : i32    =>   arith.shli %x, (%n & 31)
//   arith.divui %x, %n         =>   arith.divui %x, (%n == 0 ? 1 : %n)
//   arith.fptosi %f            =>   llvm.freeze (arith.fptosi %f)
//
// Needs:    arith ops on scalars and vectors.
// Promises: every defined result stays as it is.
#include "lowering/llvm/to_llvm.h"

static bool is_constant_within(MlirValue value, int64_t min, int64_t max) {
  int64_t number = 0;
  return ir_match_int(value, &number) && number >= min && number <= max;
}

// Shift instructions mask the distance in the same way, so LLVM mostly folds the `and` away.
static void wrap_distance(arena_t *arena, MlirOperation shift) {
  MlirValue distance = ir_operand(shift, 1);
  int largest = ir_bits(ir_type(distance)) - 1;
  if (is_constant_within(distance, 0, largest)) return;
  ir_builder_t b = ir_builder_before(arena, shift);
  mlirOperationSetOperand(shift, 1, ir_binary_int(&b, OP_ANDI, distance, largest));
}

// Freezing the result would not do: LLVM takes a division as proof that its divisor is not 0, and
// drops the tests for that. On a CPU it also traps, as does the lowest number divided by -1.
static void make_divisor_harmless(arena_t *arena, MlirOperation op) {
  MlirValue divisor = ir_operand(op, 1);
  if (is_constant_within(divisor, 1, INT64_MAX)) return;
  ir_builder_t b = ir_builder_before(arena, op);
  MlirValue harms = ir_cmpi_int(&b, IR_EQ, divisor, 0);
  if (IR_IS_ANY(op, OP_DIVSI, OP_REMSI, OP_CEILDIVSI, OP_FLOORDIVSI)) {
    int64_t lowest = (int64_t)(UINT64_MAX << (ir_bits(ir_type(divisor)) - 1));
    MlirValue is_lowest = ir_cmpi_int(&b, IR_EQ, ir_operand(op, 0), lowest);
    harms = ir_or(&b, harms, ir_and(&b, is_lowest, ir_cmpi_int(&b, IR_EQ, divisor, -1)));
  }
  mlirOperationSetOperand(op, 1, ir_select(&b, harms, ir_int(&b, ir_type(divisor), 1), divisor));
}

static void freeze_result(arena_t *arena, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  ir_builder_t b = ir_builder_after(arena, op);
  MlirValue frozen = ir_unary(&b, OP_LLVM_FREEZE, result);
  MlirOperation freeze = ir_producer(frozen);
  mlirValueReplaceAllUsesExcept(result, frozen, 1, &freeze);
}

static bool avoid_poison(pass_t *pass, MlirOperation module) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, module, OP_ANY)) {
    if (IR_IS_ANY(op, OP_SHLI, OP_SHRSI, OP_SHRUI)) wrap_distance(pass->arena, op);
    if (ir_has(op, TRAIT_DIVISION)) make_divisor_harmless(pass->arena, op);
    if (IR_IS_ANY(op, OP_FPTOSI, OP_FPTOUI)) freeze_result(pass->arena, op);
  }
  return true;
}

const pass_info_t pass_avoid_poison = {"td-avoid-poison", "Give undefined arithmetic some value",
                                       .on_module = avoid_poison};
