// td-fold-powers: turns a power with a small constant exponent into products, a quotient or a
// square root, which cost a small part of the general function.
//
//   %y = math.powf %x, %minus_two    =>    %r = arith.divf %one, %x
//                                          %y = arith.mulf %r, %r
//
// Needs:    nothing.
// Promises: the exponents 0, 1, 2, 3, 4, -1, -2, 0.5 and -0.5 are gone. Zeros, infinities and NaN
//           give what pow gives, and other numbers are within 3 ulp, which longer products are not.
#include <math.h>

#include "lowering/transforms/passes.h"

static bool is_foldable(double exponent) {
  return fabs(exponent) == 0.5 || (exponent == trunc(exponent) && exponent >= -2 && exponent <= 4);
}

static MlirValue reciprocal(ir_builder_t *b, MlirValue x) {
  return ir_binary(b, OP_DIVF, ir_float_like(b, x, 1), x);
}

// Unlike sqrt, pow gives 0 for -0 and inf for -inf.
static MlirValue half_power(ir_builder_t *b, MlirValue x) {
  MlirValue root = ir_unary(b, OP_SQRT, x);
  MlirValue is_lowest = ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, -INFINITY));
  return ir_unary(b, OP_ABSF, ir_select(b, is_lowest, x, root));
}

static MlirValue power(ir_builder_t *b, MlirValue x, double exponent) {
  if (exponent == 0) return ir_float_like(b, x, 1);
  if (exponent == 1) return x;
  if (exponent == 0.5) return half_power(b, x);
  if (exponent == -0.5) return reciprocal(b, half_power(b, x));
  // The reciprocal comes first, as x * x may overflow where the result is only subnormal.
  if (exponent < 0) return power(b, reciprocal(b, x), -exponent);
  MlirValue square = ir_mul(b, x, x);
  return exponent == 2 ? square : ir_mul(b, square, exponent == 3 ? x : square);
}

static bool fold_powers(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_POWF);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    double exponent = 0;
    if (!ir_match_float(ir_operand(op, 1), &exponent) || !is_foldable(exponent)) continue;
    ir_builder_t b = ir_builder_before(pass->arena, op);
    MlirValue x = ir_operand(op, 0);
    MlirType element = ir_element(ir_type(x));
    // A narrow float is rounded only once.
    if (ir_bits(element) < 32) x = ir_convert(&b, x, ir_f32_type(&b));
    ir_replace_with(op, ir_convert(&b, power(&b, x, exponent), element));
  }
  return true;
}

const pass_info_t pass_fold_powers = {"td-fold-powers", "Multiply out small constant powers",
                                      .on_function = fold_powers};
