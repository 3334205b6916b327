// Division of a tile of i32 by a number that is not a constant. The chip has no instruction for it,
// and LLVM's sequence takes some thirty. In f64 it takes three, after a reciprocal that all the
// registers with one divisor share.
#include "lowering/amd/emit/thread.h"

static MlirValue to_f64(ir_builder_t *b, MlirValue x, bool is_signed) {
  return ir_cast(b, is_signed ? OP_SITOFP : OP_UITOFP, x, mlirF64TypeGet(b->context));
}

// 1 / d, made larger by about 2^-38 of itself. That lifts a whole quotient to just above its value,
// and cannot lift another to the next whole number, which is at least 2^-32 of its size away.
static MlirValue large_reciprocal(ir_builder_t *b, MlirValue d) {
  MlirValue estimate = llvm_intrinsic(b, "llvm.amdgcn.rcp", IR_VALUES(d), ir_type(d));  // 23 bits.
  MlirValue error = ir_fma(b, ir_unary(b, OP_NEGF, d), estimate, ir_float_like(b, d, 1 + 0x1p-38));
  return ir_fma(b, estimate, error, estimate);
}

bool amd_emit_division(amd_thread_t *t, MlirOperation op) {
  if (!IR_IS_ANY(op, OP_DIVSI, OP_DIVUI, OP_REMSI, OP_REMUI)) return false;
  MlirType type = ir_type(ir_result(op, 0));
  ir_values_t dividends = amd_get(t, ir_operand(op, 0));
  ir_values_t divisors = amd_get(t, ir_operand(op, 1));
  if (!ir_is_tensor(type) || ir_bits(type) != 32 || IR_EXISTS(ir_constant_of(divisors.at[0])))
    return false;

  ir_builder_t *b = t->b;
  bool is_signed = IR_IS_ANY(op, OP_DIVSI, OP_REMSI);
  map_t reciprocals = {b->arena};
  ir_values_t results = amd_define(t, ir_result(op, 0));
  for (int i = 0; i < results.count; ++i) {
    MlirValue d = divisors.at[i];
    if (!map_get(&reciprocals, d.ptr))
      ir_map(&reciprocals, d, large_reciprocal(b, to_f64(b, d, is_signed)));
    MlirValue ratio = ir_mul(b, to_f64(b, dividends.at[i], is_signed), ir_mapped(&reciprocals, d));
    MlirValue quotient = ir_cast(b, is_signed ? OP_FPTOSI : OP_FPTOUI, ratio, ir_element(type));
    results.at[i] = IR_IS_ANY(op, OP_DIVSI, OP_DIVUI)
                        ? quotient
                        : ir_sub(b, dividends.at[i], ir_mul(b, quotient, d));
  }
  return true;
}
