// Identities that lead back to exp, log and sqrt.
#include <math.h>

#include "lowering/numerics/formulas.h"

static MlirValue reciprocal(ir_builder_t *b, MlirValue x) {
  return ir_binary(b, OP_DIVF, ir_float_like(b, x, 1), x);
}

static MlirValue mul_add(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z) {
  return ir_add(b, ir_mul(b, x, y), z);
}

// x * (terms[0] + terms[1] * y + ...)
static MlirValue series(ir_builder_t *b, MlirValue x, MlirValue y, const double *terms, int count) {
  return ir_mul(b, formula_polynomial(b, mul_add, y, terms, count), x);
}

// Near zero, where the closed forms below cancel, an odd Taylor series takes over.
static MlirValue series_below(ir_builder_t *b, MlirValue x, double limit, const double *terms,
                              int count, MlirValue otherwise) {
  MlirValue small = series(b, x, ir_mul(b, x, x), terms, count);
  MlirValue size = ir_unary(b, OP_ABSF, x);
  return ir_select(b, ir_cmpf(b, IR_F_OLT, size, ir_float_like(b, x, limit)), small, otherwise);
}

static MlirValue tanh_of(ir_builder_t *b, MlirValue x) {
  static const double taylor[] = {1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835};
  MlirValue growth = ir_unary(b, OP_EXP, ir_add(b, x, x));
  MlirValue share = reciprocal(b, ir_add(b, growth, ir_float_like(b, x, 1)));
  MlirValue large = ir_add(b, ir_mul(b, share, ir_float_like(b, x, -2)), ir_float_like(b, x, 1));
  return series_below(b, x, 0.25, taylor, COUNT_OF(taylor), large);
}

// Away from zero this is formula 7.1.26 of Abramowitz and Stegun, within 1.5e-7.
static MlirValue erf_of(ir_builder_t *b, MlirValue x) {
  static const double taylor[] = {M_2_SQRTPI,       -M_2_SQRTPI / 3,  M_2_SQRTPI / 10,
                                  -M_2_SQRTPI / 42, M_2_SQRTPI / 216, -M_2_SQRTPI / 1320};
  static const double tail[] = {0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429};
  MlirValue scaled = ir_mul(b, ir_unary(b, OP_ABSF, x), ir_float_like(b, x, 0.3275911));
  MlirValue t = reciprocal(b, ir_add(b, scaled, ir_float_like(b, x, 1)));
  MlirValue square = ir_mul(b, x, x);
  MlirValue bell = ir_unary(b, OP_EXP, ir_mul(b, square, ir_float_like(b, x, -1)));
  MlirValue rest = ir_mul(b, series(b, t, t, tail, COUNT_OF(tail)), bell);
  MlirValue below = ir_add(b, rest, ir_float_like(b, x, -1));
  MlirValue above = ir_mul(b, below, ir_float_like(b, x, -1));
  MlirValue large = ir_select(b, ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, 0)), below, above);
  return series_below(b, x, 0.5, taylor, COUNT_OF(taylor), large);
}

MlirValue formula_by_exp(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  MlirValue x = operands.at[0];
  if (ir_is(op, OP_EXP2)) return ir_unary(b, OP_EXP, ir_mul(b, x, ir_float_like(b, x, M_LN2)));
  if (IR_IS_ANY(op, OP_LOG2, OP_LOG10)) {
    MlirValue logarithm = ir_unary(b, OP_LOG, x);
    return ir_mul(b, logarithm, ir_float_like(b, x, ir_is(op, OP_LOG2) ? M_LOG2E : M_LOG10E));
  }
  if (ir_is(op, OP_RSQRT)) return reciprocal(b, ir_unary(b, OP_SQRT, x));
  if (ir_is(op, OP_FMA)) return mul_add(b, x, operands.at[1], operands.at[2]);
  if (ir_is(op, OP_TANH)) return tanh_of(b, x);
  if (ir_is(op, OP_ERF)) return erf_of(b, x);
  return IR_NO_VALUE;
}
