// td-amd-expand-math: spells out the math functions that LLVM would call a library for, as there is
// none on the device, and those for which it has a longer way than we do.
//
//   %y = math.exp %x : f32          %scaled = arith.mulf %x, <log2(e)>
//                             =>    %y = <2 to that power, corrected>
//
// Needs:    scalars of f32 or f64, or pairs of f32, as after td-amd-pair-floats.
// Promises: every math op that is left is one that LLVM selects; otherwise an error.

#include "lowering/amd/chip.h"
#include "lowering/amd/hardware_math.h"
#include "lowering/amd/passes.h"
#include "lowering/numerics/formulas.h"

static bool llvm_has(MlirOperation op, bool is_single) {
  return IR_IS_ANY(op, OP_ABSI, OP_CTLZ, OP_CTTZ, OP_CTPOP, OP_ABSF, OP_COPYSIGN, OP_FMA, OP_FLOOR,
                   OP_CEIL, OP_TRUNC, OP_ROUND, OP_ROUNDEVEN, OP_REMF) ||
         (!is_single && IR_IS_ANY(op, OP_SQRT, OP_RSQRT));
}

// Null if there is no formula for `op`.
static MlirValue expand(ir_builder_t *b, MlirOperation op, bool is_single) {
  ir_values_t operands = ir_operands(b->arena, op);
  MlirValue value = is_single ? amd_hardware_function(b, op) : IR_NO_VALUE;
  if (IR_EXISTS(value)) return value;
  if (is_single && IR_IS_ANY(op, OP_ERF, OP_EXPM1, OP_LOG1P))
    return formula_in_f32(b, op, operands, NULL);
  // This chip computes in f64 as fast as in f32.
  return formula_in_f64(b, op, operands);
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
  VEC_FOR_EACH(op, ir_collect(pass->arena, module, OP_DIVF)) {
    MlirType type = ir_type(ir_result(op, 0));
    if (ir_rank(type) == 0 || ir_bits(type) != 32) continue;
    ir_builder_t b = ir_builder_before(pass->arena, op);
    ir_replace_with(op, amd_divide_packed(&b, ir_operand(op, 0), ir_operand(op, 1)));
  }
  return true;
}

const pass_info_t pass_amd_expand_math = {"td-amd-expand-math", "Spell out math functions",
                                          .on_module = expand_math};
