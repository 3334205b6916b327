#include "lowering/common/elementary.h"

#include <float.h>
#include <math.h>

// Minimax fits of the relative error, highest power first.
// 2^x on [-1/2, 1/2]:
static const double EXP2[] = {0.00132647273, 0.00967151299, 0.0555073358,
                              0.240222424,   0.693147004,   1};
// e^x on [-ln 2 / 2, ln 2 / 2]:
static const double EXP[] = {
    0.00138146023, 0.00836871564, 0.041668389, 0.166665211, 0.49999994, 1, 1};
// (ln(1 + x) - x) / x^2 on [1 / sqrt 2 - 1, sqrt 2 - 1]:
static const double LOG[] = {-0.0762185901, 0.129044995,  -0.132429868, 0.141818136, -0.166090816,
                             0.200019747,   -0.250015825, 0.333333254,  -0.499999881};
// (tanh x - x) / x^3 in powers of x^2, for |x| up to TANH_SMALL:
static const double TANH[] = {-0.0057170433, 0.0206505861, -0.0537434965, 0.133314908,
                              -0.333332837};
static const double TANH_SMALL = 0.625;

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
static const double LN2_HIGH = 355.0 / 512;
static const double LN2_LOW = M_LN2 - (355.0 / 512);

enum { MANTISSA_BITS = 23, BIAS = 127 };

static MlirValue like(ir_builder_t *b, MlirValue x, double number) {
  return ir_float(b, ir_type(x), number);
}

MlirValue elementary_mul_add(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z) {
  return IR_CREATE_VALUE(b, "llvm.intr.fmuladd", IR_VALUES(x, y, z), IR_TYPES(ir_type(x)));
}

static MlirValue polynomial(ir_builder_t *b, MlirValue x, const double *coefficients, int count) {
  MlirValue sum = like(b, x, coefficients[0]);
  for (int i = 1; i < count; ++i) sum = elementary_mul_add(b, sum, x, like(b, x, coefficients[i]));
  return sum;
}

// Lets NaN through.
static MlirValue clamp(ir_builder_t *b, MlirValue x, double limit) {
  MlirValue low = like(b, x, -limit);
  MlirValue high = like(b, x, limit);
  x = ir_select(b, ir_cmpf(b, IR_F_OGT, low, x), low, x);
  return ir_select(b, ir_cmpf(b, IR_F_OLT, high, x), high, x);
}

// A whole number n, as a float and, without a scaling instruction, as n + 2 * BIAS in low bits.
typedef struct {
  MlirValue whole, biased;
} exponent_t;

static exponent_t nearest_whole(ir_builder_t *b, MlirValue x, elementary_scale_t scale) {
  if (scale) return (exponent_t){ir_unary(b, "math.roundeven", x)};
  MlirValue anchor = like(b, x, 0x1.8p23 + (2 * BIAS));  // Its last place is 1.
  MlirValue sum = ir_add(b, x, anchor);
  return (exponent_t){ir_sub(b, sum, anchor), ir_as_int(b, sum)};
}

static MlirValue scaled(ir_builder_t *b, MlirValue x, exponent_t n, elementary_scale_t scale) {
  if (scale) return scale(b, x, n.whole);
  // In two halves, as 2^n itself may be out of range when the result is not.
  MlirValue half = ir_binary_int(b, "arith.shrui", n.biased, 1);
  MlirValue rest = ir_sub(b, n.biased, half);
  x = ir_mul(b, x, ir_as_f32(b, ir_binary_int(b, "arith.shli", half, MANTISSA_BITS)));
  return ir_mul(b, x, ir_as_f32(b, ir_binary_int(b, "arith.shli", rest, MANTISSA_BITS)));
}

MlirValue elementary_exp2(ir_builder_t *b, MlirValue x, elementary_scale_t scale) {
  if (!scale) x = clamp(b, x, 200);
  exponent_t n = nearest_whole(b, x, scale);
  return scaled(b, polynomial(b, ir_sub(b, x, n.whole), EXP2, COUNT_OF(EXP2)), n, scale);
}

MlirValue elementary_exp(ir_builder_t *b, MlirValue x, elementary_scale_t scale) {
  x = clamp(b, x, 128);
  exponent_t n = nearest_whole(b, ir_mul(b, x, like(b, x, M_LOG2E)), scale);
  MlirValue rest = elementary_mul_add(b, n.whole, like(b, x, -LN2_HIGH), x);
  rest = elementary_mul_add(b, n.whole, like(b, x, -LN2_LOW), rest);
  return scaled(b, polynomial(b, rest, EXP, COUNT_OF(EXP)), n, scale);
}

MlirValue elementary_tanh(ir_builder_t *b, MlirValue x, elementary_scale_t scale) {
  MlirValue one = like(b, x, 1);
  MlirValue size = ir_unary(b, "math.absf", x);
  MlirValue square = ir_mul(b, x, x);
  MlirValue near_zero = elementary_mul_add(b, ir_mul(b, size, square),
                                           polynomial(b, square, TANH, COUNT_OF(TANH)), size);
  MlirValue divisor = ir_add(b, elementary_exp(b, ir_add(b, size, size), scale), one);
  MlirValue far = ir_sub(b, one, ir_binary(b, "arith.divf", like(b, x, 2), divisor));
  MlirValue is_small = ir_cmpf(b, IR_F_OLT, size, like(b, x, TANH_SMALL));
  return ir_binary(b, "math.copysign", ir_select(b, is_small, near_zero, far), x);
}

// For a positive x = m * 2^exponent with m near 1.
typedef struct {
  MlirValue exponent, log_m;
} logarithm_t;

static logarithm_t split_logarithm(ir_builder_t *b, MlirValue x) {
  enum { SQRT_HALF_BITS = 0x3f3504f3 };
  MlirValue is_subnormal = ir_cmpf(b, IR_F_OLT, x, like(b, x, FLT_MIN));
  MlirValue bits = ir_as_int(b, ir_select(b, is_subnormal, ir_mul(b, x, like(b, x, 0x1p23)), x));
  MlirValue exponent =
      ir_binary_int(b, "arith.shrsi", ir_add_int(b, bits, -SQRT_HALF_BITS), MANTISSA_BITS);
  MlirValue m =
      ir_as_f32(b, ir_sub(b, bits, ir_binary_int(b, "arith.shli", exponent, MANTISSA_BITS)));
  exponent = ir_select(b, is_subnormal, ir_add_int(b, exponent, -MANTISSA_BITS), exponent);

  MlirValue f = ir_sub(b, m, like(b, x, 1));
  return (logarithm_t){
      ir_cast(b, "arith.sitofp", exponent, ir_f32_type(b)),
      elementary_mul_add(b, ir_mul(b, f, f), polynomial(b, f, LOG, COUNT_OF(LOG)), f)};
}

static MlirValue with_special_logarithms(ir_builder_t *b, MlirValue x, MlirValue ordinary) {
  MlirValue zero = like(b, x, 0);
  MlirValue y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, like(b, x, INFINITY)), x, ordinary);
  y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, zero), like(b, x, -INFINITY), y);
  return ir_select(b, ir_cmpf(b, IR_F_ULT, x, zero), like(b, x, NAN), y);
}

MlirValue elementary_log(ir_builder_t *b, MlirValue x) {
  logarithm_t parts = split_logarithm(b, x);
  MlirValue y = elementary_mul_add(b, parts.exponent, like(b, x, LN2_LOW), parts.log_m);
  y = elementary_mul_add(b, parts.exponent, like(b, x, LN2_HIGH), y);
  return with_special_logarithms(b, x, y);
}

MlirValue elementary_log2(ir_builder_t *b, MlirValue x) {
  logarithm_t parts = split_logarithm(b, x);
  MlirValue y = elementary_mul_add(b, parts.log_m, like(b, x, M_LOG2E), parts.exponent);
  return with_special_logarithms(b, x, y);
}
