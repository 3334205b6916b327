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
// (sin x - x) / x^3 in powers of x^2, for |x| up to 1.67:
static const double SIN[] = {-0.166666672, 0.00833334774, -0.000198425041, 2.75895582e-06,
                             -2.47618406e-08};
// (erf x - x) / x in powers of x^2, for |x| up to 1:
static const double ERF[] = {0.128379121,   -0.37612325,   0.112801753,
                             -0.0267112274, 0.00491748378, -0.000563121634};
// log2(1 - erf x) on [1, 4], fitted for the error of erf:
static const double LOG2_ERFC[] = {-0.00377862016, -1.61238682,  -0.943868697,
                                   -0.128111005,   0.0213978365, -0.00166951399};

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
static const double LN2_HIGH = 355.0 / 512;
static const double LN2_LOW = M_LN2 - (355.0 / 512);

// Adding this rounds to a whole number and leaves that in the low bits, as its last place is 1.
static const double ANCHOR = 0x1.8p23;

enum { MANTISSA_BITS = 23, SIGN_BIT = 31, BIAS = 127 };

#define POLYNOMIAL(b, x, terms) formula_polynomial(b, llvm_mul_add, x, terms, COUNT_OF(terms))

// These two let NaN through.
static MlirValue at_most(ir_builder_t *b, MlirValue x, double limit) {
  MlirValue high = ir_float_like(b, x, limit);
  return ir_select(b, ir_cmpf(b, IR_F_OLT, high, x), high, x);
}

static MlirValue clamp(ir_builder_t *b, MlirValue x, double from, double to) {
  MlirValue low = ir_float_like(b, x, from);
  return at_most(b, ir_select(b, ir_cmpf(b, IR_F_OGT, low, x), low, x), to);
}

// Exponentials.

// A whole number n, as a float and, without a scaling instruction, as n plus a bias in low bits.
typedef struct {
  MlirValue whole, biased;
} exponent_t;

static exponent_t nearest_biased(ir_builder_t *b, MlirValue x, int bias) {
  MlirValue anchor = ir_float_like(b, x, ANCHOR + bias);
  MlirValue sum = ir_add(b, x, anchor);
  return (exponent_t){ir_sub(b, sum, anchor), ir_as_int(b, sum)};
}

static exponent_t nearest_whole(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  return scale ? (exponent_t){ir_unary(b, OP_ROUNDEVEN, x)} : nearest_biased(b, x, 2 * BIAS);
}

// 2^(biased - BIAS), which must be a normal number.
static MlirValue power_of_two(ir_builder_t *b, MlirValue biased) {
  return ir_as_f32(b, ir_binary_int(b, OP_SHLI, biased, MANTISSA_BITS));
}

static MlirValue scaled(ir_builder_t *b, MlirValue x, exponent_t n, formula_scale_t scale) {
  if (scale) return scale(b, x, n.whole);
  // In two halves, as 2^n itself may be out of range when the result is not.
  MlirValue half = ir_binary_int(b, OP_SHRUI, n.biased, 1);
  MlirValue rest = ir_sub(b, n.biased, half);
  x = ir_mul(b, x, power_of_two(b, half));
  return ir_mul(b, x, power_of_two(b, rest));
}

static MlirValue exp2_of(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  if (!scale) x = clamp(b, x, -200, 200);
  exponent_t n = nearest_whole(b, x, scale);
  return scaled(b, POLYNOMIAL(b, ir_sub(b, x, n.whole), EXP2), n, scale);
}

// x - whole ln 2
static MlirValue minus_ln2_times(ir_builder_t *b, MlirValue x, MlirValue whole) {
  MlirValue rest = llvm_mul_add(b, whole, ir_float_like(b, x, -LN2_HIGH), x);
  return llvm_mul_add(b, whole, ir_float_like(b, x, -LN2_LOW), rest);
}

static MlirValue exp_of(ir_builder_t *b, MlirValue x, formula_scale_t scale) {
  x = clamp(b, x, -128, 128);
  exponent_t n = nearest_whole(b, ir_mul(b, x, ir_float_like(b, x, M_LOG2E)), scale);
  MlirValue rest = minus_ln2_times(b, x, n.whole);
  return scaled(b, POLYNOMIAL(b, rest, EXP), n, scale);
}

// 2^n (e^rest - 1) + (2^n - 1), computed at half its size because 2^128 is no float.
static MlirValue expm1_of(ir_builder_t *b, MlirValue x) {
  MlirValue clamped = clamp(b, x, -20, 89);
  exponent_t n = nearest_biased(b, ir_mul(b, clamped, ir_float_like(b, x, M_LOG2E)), BIAS - 1);
  MlirValue rest = minus_ln2_times(b, clamped, n.whole);
  MlirValue tail = formula_polynomial(b, llvm_mul_add, rest, EXP + 2, COUNT_OF(EXP) - 2);
  MlirValue growth = llvm_mul_add(b, ir_mul(b, rest, rest), tail, rest);
  MlirValue power = power_of_two(b, n.biased);
  MlirValue half = llvm_mul_add(b, power, growth, ir_sub(b, power, ir_float_like(b, x, 0.5)));
  MlirValue is_tiny = ir_cmpf(b, IR_F_OLT, ir_unary(b, OP_ABSF, x), ir_float_like(b, x, 0x1p-25));
  return ir_select(b, is_tiny, x, ir_add(b, half, half));
}

// 1 - 2^exponent, for an exponent that needs only one scaling.
static MlirValue one_minus_exp2(ir_builder_t *b, MlirValue exponent, bool has_exp) {
  MlirValue one = ir_float_like(b, exponent, 1);
  if (has_exp)
    return ir_sub(b, one, ir_unary(b, OP_EXP, ir_mul(b, exponent, ir_float_like(b, one, M_LN2))));
  exponent_t n = nearest_biased(b, exponent, BIAS);
  MlirValue fraction = POLYNOMIAL(b, ir_sub(b, exponent, n.whole), EXP2);
  return llvm_mul_add(b, ir_unary(b, OP_NEGF, fraction), power_of_two(b, n.biased), one);
}

static MlirValue erf_of(ir_builder_t *b, MlirValue x, bool has_exp) {
  MlirValue one = ir_float_like(b, x, 1);
  MlirValue size = at_most(b, ir_unary(b, OP_ABSF, x), 4);  // From here on the result rounds to 1.
  MlirValue near_zero = llvm_mul_add(b, size, POLYNOMIAL(b, ir_mul(b, x, x), ERF), size);
  MlirValue far = one_minus_exp2(b, POLYNOMIAL(b, size, LOG2_ERFC), has_exp);
  MlirValue y = ir_select(b, ir_cmpf(b, IR_F_OLT, size, one), near_zero, far);
  return ir_binary(b, OP_COPYSIGN, y, x);
}

MlirValue formula_tanh_given(ir_builder_t *b, MlirValue x, MlirValue far) {
  MlirValue size = ir_unary(b, OP_ABSF, x);
  MlirValue square = ir_mul(b, x, x);
  MlirValue near_zero = llvm_mul_add(b, ir_mul(b, x, square), POLYNOMIAL(b, square, TANH), x);
  MlirValue is_small = ir_cmpf(b, IR_F_OLT, size, ir_float_like(b, x, TANH_SMALL));
  return ir_binary(b, OP_COPYSIGN, ir_select(b, is_small, near_zero, far), x);
}

// e^x + 1, for tanh. That hides the errors of a large e^x, so one part of ln 2 and one scaling will
// do.
static MlirValue exp_plus_one(ir_builder_t *b, MlirValue x, bool has_exp) {
  MlirValue one = ir_float_like(b, x, 1);
  if (has_exp) return ir_add(b, ir_unary(b, OP_EXP, x), one);
  x = at_most(b, x, 20);  // From here on tanh rounds to 1.
  exponent_t n = nearest_biased(b, ir_mul(b, x, ir_float_like(b, x, M_LOG2E)), BIAS);
  MlirValue rest = llvm_mul_add(b, n.whole, ir_float_like(b, x, -M_LN2), x);
  return llvm_mul_add(b, POLYNOMIAL(b, rest, EXP), power_of_two(b, n.biased), one);
}

// Away from zero it is 1 - 2 / (e^2x + 1).
static MlirValue tanh_of(ir_builder_t *b, MlirValue x, bool has_exp) {
  MlirValue one = ir_float_like(b, x, 1);
  MlirValue size = ir_unary(b, OP_ABSF, x);
  MlirValue divisor = exp_plus_one(b, ir_add(b, size, size), has_exp);
  MlirValue far = ir_sub(b, one, ir_binary(b, OP_DIVF, ir_float_like(b, x, 2), divisor));
  return formula_tanh_given(b, x, far);
}

MlirValue formula_levelling_off(ir_builder_t *b, MlirOperation op, MlirValue x, bool has_exp) {
  return ir_is(op, OP_TANH) ? tanh_of(b, x, has_exp) : erf_of(b, x, has_exp);
}

// Logarithms.

// For a positive x = m * 2^exponent with m near 1.
typedef struct {
  MlirValue exponent, log_m;
} logarithm_t;

// The power of two that brings the normal number with these `bits` nearest to 1.
static MlirValue nearest_exponent(ir_builder_t *b, MlirValue bits) {
  enum { SQRT_HALF_BITS = 0x3f3504f3 };
  return ir_binary_int(b, OP_SHRSI, ir_add_int(b, bits, -SQRT_HALF_BITS), MANTISSA_BITS);
}

static MlirValue scaled_down(ir_builder_t *b, MlirValue bits, MlirValue exponent) {
  return ir_as_f32(b, ir_sub(b, bits, ir_binary_int(b, OP_SHLI, exponent, MANTISSA_BITS)));
}

// For m = 1 + f.
static logarithm_t logarithm_from(ir_builder_t *b, MlirValue exponent, MlirValue f) {
  return (logarithm_t){ir_cast(b, OP_SITOFP, exponent, ir_f32_type(b)),
                       llvm_mul_add(b, ir_mul(b, f, f), POLYNOMIAL(b, f, LOG), f)};
}

static logarithm_t split_logarithm(ir_builder_t *b, MlirValue x) {
  MlirValue is_subnormal = ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, FLT_MIN));
  MlirValue bits =
      ir_as_int(b, ir_select(b, is_subnormal, ir_mul(b, x, ir_float_like(b, x, 0x1p23)), x));
  MlirValue exponent = nearest_exponent(b, bits);
  MlirValue m = scaled_down(b, bits, exponent);
  exponent = ir_select(b, is_subnormal, ir_add_int(b, exponent, -MANTISSA_BITS), exponent);
  return logarithm_from(b, exponent, ir_sub(b, m, ir_float_like(b, x, 1)));
}

static MlirValue with_special_logarithms(ir_builder_t *b, MlirValue x, MlirValue ordinary) {
  MlirValue zero = ir_float_like(b, x, 0);
  MlirValue y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, INFINITY)), x, ordinary);
  y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, zero), ir_float_like(b, x, -INFINITY), y);
  return ir_select(b, ir_cmpf(b, IR_F_ULT, x, zero), ir_float_like(b, x, NAN), y);
}

static MlirValue natural_logarithm(ir_builder_t *b, MlirValue x, logarithm_t parts) {
  MlirValue y = llvm_mul_add(b, parts.exponent, ir_float_like(b, x, LN2_LOW), parts.log_m);
  y = llvm_mul_add(b, parts.exponent, ir_float_like(b, x, LN2_HIGH), y);
  return with_special_logarithms(b, x, y);
}

// 1 + x is rounded, so it gives only the exponent e. Then m - 1 = x / 2^e + (1 / 2^e - 1).
static MlirValue log1p_of(ir_builder_t *b, MlirValue x) {
  MlirValue sum = ir_add(b, x, ir_float_like(b, x, 1));
  MlirValue exponent = nearest_exponent(b, ir_as_int(b, sum));
  // 4 / 2^e is a normal number even for e = 128.
  MlirValue four = scaled_down(b, ir_as_int(b, ir_float_like(b, x, 4)), exponent);
  MlirValue offset = llvm_mul_add(b, four, ir_float_like(b, x, 0.25), ir_float_like(b, x, -1));
  MlirValue f = ir_add(b, scaled_down(b, ir_as_int(b, x), exponent), offset);
  return ir_binary(b, OP_COPYSIGN, natural_logarithm(b, sum, logarithm_from(b, exponent, f)), x);
}

static MlirValue log2_of(ir_builder_t *b, MlirValue x) {
  logarithm_t parts = split_logarithm(b, x);
  MlirValue y = llvm_mul_add(b, parts.log_m, ir_float_like(b, x, M_LOG2E), parts.exponent);
  return with_special_logarithms(b, x, y);
}

// The others.

MlirValue formula_near_sin(ir_builder_t *b, MlirValue x) {
  MlirValue square = ir_mul(b, x, x);
  MlirValue y = ir_fma(b, ir_mul(b, x, square), POLYNOMIAL(b, square, SIN), x);
  return clamp(b, y, -1, 1);  // Rounding may overshoot, and acos or sqrt(1 - y^2) would give NaN.
}

// With |x| = n pi + rest, sin |x| is (-1)^n sin rest. With |x| = (n + 1/2) pi + rest, cos x is the
// opposite of that. pi comes in three parts, so that `rest` is accurate even where it is tiny.
static MlirValue sin_or_cos(ir_builder_t *b, MlirValue x, bool is_cos) {
  static const double PI_PARTS[] = {0x1.921fb6p1, -0x1.777a5cp-24, -0x1.ee59dap-49};
  MlirValue size = ir_unary(b, OP_ABSF, x);
  MlirValue anchor = ir_float_like(b, x, ANCHOR + is_cos);
  MlirValue sum =
      ir_fma(b, size, ir_float_like(b, x, M_1_PI), is_cos ? ir_float_like(b, x, -0.5) : anchor);
  if (is_cos) sum = ir_add(b, sum, anchor);
  MlirValue half_turns = ir_sub(b, sum, anchor);
  if (is_cos) half_turns = ir_add(b, half_turns, ir_float_like(b, x, 0.5));
  MlirValue rest = size;
  for (int i = 0; i < COUNT_OF(PI_PARTS); ++i)
    rest = ir_fma(b, half_turns, ir_float_like(b, x, -PI_PARTS[i]), rest);

  MlirValue y = formula_near_sin(b, rest);
  MlirValue sign = ir_binary_int(b, OP_SHLI, ir_as_int(b, sum), SIGN_BIT);
  if (!is_cos)
    sign = ir_binary(b, OP_XORI, sign, ir_binary_int(b, OP_ANDI, ir_as_int(b, x), INT32_MIN));
  return ir_as_f32(b, ir_binary(b, OP_XORI, ir_as_int(b, y), sign));
}

static MlirValue next_after(ir_builder_t *b, MlirValue x, MlirValue goal) {
  MlirValue zero = ir_float_like(b, x, 0);
  MlirValue shrinks =
      ir_binary(b, OP_XORI, ir_cmpf(b, IR_F_OLT, x, goal), ir_cmpf(b, IR_F_OGT, x, zero));
  MlirValue bits = ir_as_int(b, x);
  MlirValue y =
      ir_as_f32(b, ir_select(b, shrinks, ir_add_int(b, bits, -1), ir_add_int(b, bits, 1)));
  MlirValue least = ir_binary(b, OP_COPYSIGN, ir_float_like(b, x, FLT_TRUE_MIN), goal);
  y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, zero), least, y);
  y = ir_select(b, ir_cmpf(b, IR_F_OEQ, x, goal), goal, y);
  return ir_select(b, ir_cmpf(b, IR_F_UNO, x, goal), ir_float_like(b, x, NAN), y);
}

MlirValue formula_in_f32(ir_builder_t *b, MlirOperation op, ir_values_t operands,
                         formula_scale_t scale) {
  MlirValue x = operands.at[0];
  if (ir_is(op, OP_EXP2)) return exp2_of(b, x, scale);
  if (ir_is(op, OP_EXP)) return exp_of(b, x, scale);
  if (IR_IS_ANY(op, OP_TANH, OP_ERF)) return formula_levelling_off(b, op, x, false);
  if (ir_is(op, OP_EXPM1)) return expm1_of(b, x);
  if (ir_is(op, OP_LOG)) return natural_logarithm(b, x, split_logarithm(b, x));
  if (ir_is(op, OP_LOG1P)) return log1p_of(b, x);
  if (ir_is(op, OP_LOG2)) return log2_of(b, x);
  if (IR_IS_ANY(op, OP_SIN, OP_COS)) return sin_or_cos(b, x, ir_is(op, OP_COS));
  if (operands.count == 2 &&
      (formula_is_named(op, "nextafter") || formula_is_named(op, "nextafterf")))
    return next_after(b, x, ir_convert(b, operands.at[1], ir_f32_type(b)));
  return IR_NO_VALUE;
}
