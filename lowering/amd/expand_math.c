// td-amd-expand-math: spells out the math functions that LLVM would call a library for, as there is
// none on the device.
//
//   %y = math.exp %x : f32          %scaled = arith.mulf %x, <log2(e)>
//                             =>    %y = <2 to that power, corrected>
//
// Needs:    scalars of f32 or f64, as after td-amd-distribute.
// Promises: every math op that is left is one that LLVM selects; otherwise an error.

#include "lowering/amd/chip.h"
#include "lowering/amd/passes.h"
#include "lowering/llvm/ops.h"
#include "lowering/numerics/formulas.h"

static bool llvm_has(MlirOperation op, bool is_single) {
  return IR_IS_ANY(op, OP_ABSI, OP_CTLZ, OP_CTTZ, OP_CTPOP, OP_ABSF, OP_COPYSIGN, OP_FMA, OP_SQRT,
                   OP_RSQRT, OP_FLOOR, OP_CEIL, OP_TRUNC, OP_ROUND, OP_ROUNDEVEN, OP_REMF) ||
         (is_single && IR_IS_ANY(op, OP_EXP, OP_LOG, OP_LOG2, OP_LOG10));
}

// Null if there is no formula for `op`.
static MlirValue expand(ir_builder_t *b, MlirOperation op, bool is_single) {
  MlirValue x = ir_operand(op, 0);
  // LLVM's own takes five instructions, to get the results below 2^-126 that this one gives as 0.
  if (is_single && ir_is(op, OP_EXP2))
    return llvm_intrinsic(b, "llvm.amdgcn.exp2", IR_VALUES(x), ir_type(x));
  if (is_single && ir_is(op, OP_TANH)) return formula_in_f32(b, op, IR_VALUES(x), NULL);
  // This chip computes in f64 as fast as in f32.
  return formula_in_f64(b, op, ir_operands(b->arena, op));
}

static bool expand_math(pass_t *pass, MlirOperation module) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, module, OP_ANY)) {
    if (!formula_is_function(op)) continue;
    ir_builder_t b = ir_builder_before(pass->arena, op);
    bool is_single = ir_bits(ir_type(ir_result(op, 0))) == 32;
    if (llvm_has(op, is_single)) continue;
    MlirValue value = expand(&b, op, is_single);
    if (!IR_EXISTS(value))
      return pass_error(pass, op, "%s does not support the function %s",
                        amd_config(pass).chip->name, formula_name(op));
    ir_replace_with(op, value);
  }
  return true;
}

const pass_info_t pass_amd_expand_math = {"td-amd-expand-math", "Spell out math functions",
                                          .on_module = expand_math};
