// Minimax polynomials in f32, right for NaN, infinities and subnormal numbers.
#include <float.h>
#include <math.h>

#include "lowering/llvm/ops.h"
#include "lowering/numerics/formulas.h"

// Minimax fits of the relative error, lowest power first.
// 2^x on [-1/2, 1/2]:
static const double EXP2[] = {
    1, 0.693147004, 0.240222424, 0.0555073358, 0.00967151299, 0.00132647273};
// e^x on [-ln 2 / 2, ln 2 / 2]:
static const double EXP[] = {
    1, 1, 0.49999994, 0.166665211, 0.041668389, 0.00836871564, 0.00138146023};
// (ln(1 + x) - x) / x^2 on [1 / sqrt 2 - 1, sqrt 2 - 1]:
static const double LOG[] = {-0.499999881, 0.333333254,  -0.250015825, 0.200019747,  -0.166090816,
                             0.141818136,  -0.132429868, 0.129044995,  -0.0762185901};
// (tanh x - x) / x^3 in powers of x^2, for |x| up to TANH_SMALL:
static const double TANH[] = {-0.333332837, 0.133314908, -0.0537434965, 0.0206505861,
                              -0.0057170433};
static const double TANH_SMALL = 0.625;

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
static const double LN2_HIGH = 355.0 / 512;
static const double LN2_LOW = M_LN2 - (355.0 / 512);

enum { MANTISSA_BITS = 23, BIAS = 127 };

// Lets NaN through.
static MlirValue clamp(ir_builder_t *b, MlirValue x, double limit) {
  MlirValue low = ir_float_like(b, x, -limit);
  MlirValue high = ir_float_like(b, x, limit);
  x = ir_select(b, ir_cmpf(b, IR_F_OGT, low, x), low, x);
  return ir_select(b, ir_cmpf(b, IR_F_OLT, high, x), high, x);
}

// A whole number n, as a float and, without a scaling instruction, as n + 2 * BIAS in low bits.
typedef struct {
  MlirValue whole, biased;
} exponent_t;

static exponent_t nearest_whole(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  if (scale) return (exponent_t){ir_unary(b, OP_ROUNDEVEN, x)};
  MlirValue anchor = ir_float_like(b, x, 0x1.8p23 + (2 * BIAS));  // Its last place is 1.
  MlirValue sum = ir_add(b, x, anchor);
  return (exponent_t){ir_sub(b, sum, anchor), ir_as_int(b, sum)};
}

static MlirValue scaled(ir_builder_t *b, MlirValue x, exponent_t n, formula_scale_t scale) {
  if (scale) return scale(b, x, n.whole);
  // In two halves, as 2^n itself may be out of range when the result is not.
  MlirValue half = ir_binary_int(b, OP_SHRUI, n.biased, 1);
  MlirValue rest = ir_sub(b, n.biased, half);
  x = ir_mul(b, x, ir_as_f32(b, ir_binary_int(b, OP_SHLI, half, MANTISSA_BITS)));
  return ir_mul(b, x, ir_as_f32(b, ir_binary_int(b, OP_SHLI, rest, MANTISSA_BITS)));
}

static MlirValue exp2_of(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  if (!scale) x = clamp(b, x, 200);
  exponent_t n = nearest_whole(b, x, scale);
  return scaled(b, formula_polynomial(b, llvm_mul_add, ir_sub(b, x, n.whole), EXP2, COUNT_OF(EXP2)),
                n, scale);
}

static MlirValue exp_of(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  x = clamp(b, x, 128);
  exponent_t n = nearest_whole(b, ir_mul(b, x, ir_float_like(b, x, M_LOG2E)), scale);
  MlirValue rest = llvm_mul_add(b, n.whole, ir_float_like(b, x, -LN2_HIGH), x);
  rest = llvm_mul_add(b, n.whole, ir_float_like(b, x, -LN2_LOW), rest);
  return scaled(b, formula_polynomial(b, llvm_mul_add, rest, EXP, COUNT_OF(EXP)), n, scale);
}

static MlirValue tanh_of(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  MlirValue one = ir_float_like(b, x, 1);
  MlirValue size = ir_unary(b, OP_ABSF, x);
  MlirValue square = ir_mul(b, x, x);
  MlirValue near_zero =
      llvm_mul_add(b, ir_mul(b, size, square),
                   formula_polynomial(b, llvm_mul_add, square, TANH, COUNT_OF(TANH)), size);
  MlirValue divisor = ir_add(b, exp_of(b, ir_add(b, size, size), scale), one);
  MlirValue far = ir_sub(b, one, ir_binary(b, OP_DIVF, ir_float_like(b, x, 2), divisor));
  MlirValue is_small = ir_cmpf(b, IR_F_OLT, size, ir_float_like(b, x, TANH_SMALL));
  return ir_binary(b, OP_COPYSIGN, ir_select(b, is_small, near_zero, far), x);
}

// For a positive x = m * 2^exponent with m near 1.
typedef struct {
  MlirValue exponent, log_m;
} logarithm_t;

static logarithm_t split_logarithm(ir_builder_t *b, MlirValue x) {
  enum { SQRT_HALF_BITS = 0x3f3504f3 };
  MlirValue is_subnormal = ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, FLT_MIN));
  MlirValue bits =
      ir_as_int(b, ir_select(b, is_subnormal, ir_mul(b, x, ir_float_like(b, x, 0x1p23)), x));
  MlirValue exponent =
      ir_binary_int(b, OP_SHRSI, ir_add_int(b, bits, -SQRT_HALF_BITS), MANTISSA_BITS);
  MlirValue m = ir_as_f32(b, ir_sub(b, bits, ir_binary_int(b, OP_SHLI, exponent, MANTISSA_BITS)));
  exponent = ir_select(b, is_subnormal, ir_add_int(b, exponent, -MANTISSA_BITS), exponent);

  MlirValue f = ir_sub(b, m, ir_float_like(b, x, 1));
  return (logarithm_t){ir_cast(b, OP_SITOFP, exponent, ir_f32_type(b)),
                       llvm_mul_add(b, ir_mul(b, f, f),
                                    formula_polynomial(b, llvm_mul_add, f, LOG, COUNT_OF(LOG)), f)};
}

static MlirValue with_special_logarithms(ir_builder_t *b, MlirValue x, MlirValue ordinary) {
  MlirValue zero = ir_float_like(b, x, 0);
  MlirValue y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, INFINITY)), x, ordinary);
  y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, zero), ir_float_like(b, x, -INFINITY), y);
  return ir_select(b, ir_cmpf(b, IR_F_ULT, x, zero), ir_float_like(b, x, NAN), y);
}

static MlirValue log_of(ir_builder_t *b, MlirValue x) {
  logarithm_t parts = split_logarithm(b, x);
  MlirValue y = llvm_mul_add(b, parts.exponent, ir_float_like(b, x, LN2_LOW), parts.log_m);
  y = llvm_mul_add(b, parts.exponent, ir_float_like(b, x, LN2_HIGH), y);
  return with_special_logarithms(b, x, y);
}

static MlirValue log2_of(ir_builder_t *b, MlirValue x) {
  logarithm_t parts = split_logarithm(b, x);
  MlirValue y = llvm_mul_add(b, parts.log_m, ir_float_like(b, x, M_LOG2E), parts.exponent);
  return with_special_logarithms(b, x, y);
}

MlirValue formula_in_f32(ir_builder_t *b, MlirOperation op, ir_values_t operands,
                         formula_scale_t scale) {
  MlirValue x = operands.at[0];
  if (ir_is(op, OP_EXP2)) return exp2_of(b, x, scale);
  if (ir_is(op, OP_EXP)) return exp_of(b, x, scale);
  if (ir_is(op, OP_TANH)) return tanh_of(b, x, scale);
  if (ir_is(op, OP_LOG)) return log_of(b, x);
  return ir_is(op, OP_LOG2) ? log2_of(b, x) : IR_NO_VALUE;
}
