// Divides vectors of integers by numbers that are not constants. No CPU has an instruction for
// that, but the quotient of two 32-bit integers in f64, truncated, is exact.
#include "lowering/cpu/emit/emitter.h"

static MlirValue through_floats(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  MlirType f64 = mlirF64TypeGet(b->context);
  x = ir_resize_signed(b, x, 32);
  y = ir_resize_signed(b, y, 32);
  MlirValue ratio =
      ir_binary(b, OP_DIVF, ir_cast(b, OP_SITOFP, x, f64), ir_cast(b, OP_SITOFP, y, f64));
  MlirValue quotient = ir_cast(b, OP_FPTOSI, ratio, ir_int_type(b, 32));
  MlirValue result =
      IR_IS_ANY(op, OP_DIVSI, OP_DIVUI) ? quotient : ir_sub(b, x, ir_mul(b, quotient, y));
  return ir_resize_signed(b, result, ir_bits(ir_type(ir_result(op, 0))));
}

MlirValue emit_division(emitter_t *e, MlirOperation op, ir_values_t operands) {
  ir_builder_t *b = e->b;
  MlirValue x = operands.at[0];
  MlirValue y = operands.at[1];
  if (ir_rank(ir_type(x)) == 0 || IR_EXISTS(ir_constant_of(ir_operand(op, 1))) ||
      !IR_IS_ANY(op, OP_DIVSI, OP_DIVUI, OP_REMSI, OP_REMUI))
    return IR_NO_VALUE;
  int bits = ir_bits(ir_type(x));
  bool is_signed = IR_IS_ANY(op, OP_DIVSI, OP_REMSI);
  if (is_signed && bits <= 32) return through_floats(b, op, x, y);
  if (bits < 32)
    return through_floats(b, op, ir_resize_unsigned(b, x, 32), ir_resize_unsigned(b, y, 32));

  // Wider numbers are mostly small too. A loop takes the others, which keeps the code short. The
  // likely answer stands before the branch, where a quotient and a remainder can share it.
  MlirValue likely = through_floats(b, op, x, y);
  MlirOperation branch =
      ir_if_begin(b, llvm_all(b, ir_cmpi_int(b, IR_ULE, ir_or(b, x, y), INT32_MAX)));
  ir_else(b, &branch, IR_VALUES(likely));
  ir_loop_t loop = ir_for_begin(b, ir_i32(b, 0), ir_i32(b, ir_element_count(ir_type(x))),
                                ir_i32(b, 1), IR_VALUES(x));
  MlirValue one =
      ir_binary(b, ir_kind(op), llvm_lane(b, x, loop.index), llvm_lane(b, y, loop.index));
  MlirValue all = llvm_with_lane(b, loop.carried.at[0], loop.index, one);
  return ir_if_end(b, branch, ir_for_end(b, loop, IR_VALUES(all))).at[0];
}
