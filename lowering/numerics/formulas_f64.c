// Taylor series in f64, on a reduced argument.
#include "lowering/numerics/formulas_f64.h"

#include <math.h>

#include "lowering/llvm/ops.h"

enum { MAX_TERMS = 104, MANTISSA_BITS = 52, BIAS = 1023 };
static const double LN2_LOW = 0x1.abc9e3b39803fp-56;  // ln 2 - M_LN2

// The sum of c(n) x^n for n below `terms`, where c(0) = 1 and c(n) = c(n - 1) ratio(n).
static real_t series(math_t *m, real_t x, int terms, double (*ratio)(double n)) {
  double coefficients[MAX_TERMS] = {1};
  for (int n = 1; n < terms; ++n) coefficients[n] = coefficients[n - 1] * ratio(n);
  return formula_polynomial(m->b, ir_fma, x, coefficients, terms);
}

static double expm1_ratio(double n) { return 1 / (n + 1); }
static double exp2_ratio(double n) { return M_LN2 / n; }
static double atanh_ratio(double n) { return ((2 * n) - 1) / ((2 * n) + 1); }
static double sin_ratio(double n) { return -1 / (2 * n * ((2 * n) + 1)); }
static double cos_ratio(double n) { return -1 / (2 * n * ((2 * n) - 1)); }
static double erf_ratio(double n) { return 2 / ((2 * n) + 1); }

// Exponentials and logarithms.

static real_t expm1_near_zero(math_t *m, real_t x) {
  return mul(m, x, series(m, x, m->is_single ? 9 : 14, expm1_ratio));
}

static real_t from_bits(math_t *m, MlirValue bits) {
  return ir_bitcast(m->b, bits, ir_element(m->type));
}

// 2^(n - BIAS), where n is in the low bits of `anchored`.
static real_t power_of_two(math_t *m, real_t anchored) {
  return from_bits(m, ir_binary_int(m->b, OP_SHLI, ir_as_int(m->b, anchored), MANTISSA_BITS));
}

// The exponent field of a positive number, less `bias`. AVX2 cannot convert an i64.
static real_t exponent_of(math_t *m, MlirValue bits, int bias) {
  MlirValue field = ir_binary_int(m->b, OP_SHRUI, bits, MANTISSA_BITS);
  real_t anchored = from_bits(m, ir_or(m->b, field, ir_as_int(m->b, number(m, 0x1p52))));
  return plus(m, anchored, -0x1p52 - bias);
}

// A CPU would call a library for ldexp and frexp. With f32's range no f64 is subnormal, and then
// the bits will do.

real_t f64_scaled(math_t *m, real_t x, real_t whole) {
  if (in_f32(m)) return f32_scaled(m, x, whole);
  if (m->is_single) return mul(m, x, power_of_two(m, plus(m, whole, 0x1p52 + BIAS)));
  MlirValue exponent = ir_cast(m->b, OP_FPTOSI, where(m, whole, IR_F_UNO, 0, number(m, 0), whole),
                               ir_int_type(m->b, 32));
  return llvm_intrinsic(m->b, "llvm.ldexp", IR_VALUES(x, exponent), ir_type(x));
}

f64_parts_t f64_split(math_t *m, real_t x) {
  if (in_f32(m)) return f32_split(m, x);
  ir_builder_t *b = m->b;
  if (m->is_single) {
    MlirValue bits = ir_as_int(b, x);
    MlirValue mantissa = ir_binary_int(b, OP_ANDI, bits, (INT64_C(1) << MANTISSA_BITS) - 1);
    real_t exponent = exponent_of(m, bits, BIAS - 1);
    return (f64_parts_t){from_bits(m, ir_or(b, mantissa, ir_as_int(b, number(m, 0.5)))), exponent};
  }
  MlirValue parts =
      llvm_intrinsic(b, "llvm.frexp", IR_VALUES(x), llvm_pair_type(b, m->type, ir_int_type(b, 32)));
  real_t fraction = llvm_member(b, parts, 0);
  return (f64_parts_t){fraction, widened(m, llvm_member(b, parts, 1))};
}

f64_parts_t f64_near_one(math_t *m, real_t x) {
  f64_parts_t parts = f64_split(m, x);
  real_t f = parts.fraction;
  real_t e = where(m, f, IR_F_OLT, M_SQRT1_2, plus(m, parts.exponent, -1), parts.exponent);
  return (f64_parts_t){where(m, f, IR_F_OLT, M_SQRT1_2, add(m, f, f), f), e};
}

// e^x 2^shift
static real_t shifted_exp(math_t *m, real_t x, int shift) {
  if (in_f32(m) && shift == 0) return ir_unary(m->b, OP_EXP, x);
  if (in_f32(m)) {  // As a square, because e^x may overflow when the result does not.
    real_t factor = ir_unary(m->b, OP_EXP, times(m, x, 0.5));
    return mul(m, factor, times(m, factor, ldexp(1, shift)));
  }
  x = clamp(m, x, m->is_single ? 700 : 1000);
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, times(m, x, M_LOG2E));
  real_t rest = fused(m, whole, number(m, -LN2_LOW), fused(m, whole, number(m, -M_LN2), x));
  return f64_scaled(m, plus(m, expm1_near_zero(m, rest), 1), plus(m, whole, shift));
}

real_t f64_exp(math_t *m, real_t x) { return shifted_exp(m, x, 0); }

real_t f64_exp2(math_t *m, real_t x) {
  if (in_f32(m)) return f64_exp(m, times(m, x, M_LN2));
  x = clamp(m, x, m->is_single ? 1000 : 2000);
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, x);
  return f64_scaled(m, plus(m, expm1_near_zero(m, times(m, sub(m, x, whole), M_LN2)), 1), whole);
}

static real_t expm1_of(math_t *m, real_t x) {
  return where(m, size_of(m, x), IR_F_OLT, 0.4, expm1_near_zero(m, x), plus(m, f64_exp(m, x), -1));
}

// exponent_weight e + mantissa_weight ln f, where x = 2^e f and f is near 1.
static real_t logarithm(math_t *m, real_t x, double exponent_weight, double mantissa_weight) {
  if (in_f32(m)) {
    real_t natural = ir_unary(m->b, OP_LOG, x);
    return mantissa_weight == 1 ? natural : times(m, natural, mantissa_weight);
  }
  f64_parts_t parts = f64_near_one(m, x);
  real_t f = parts.fraction;
  real_t e = parts.exponent;
  real_t s = over(m, plus(m, f, -1), plus(m, f, 1));
  real_t y = mul(m, times(m, s, 2 * mantissa_weight),
                 series(m, mul(m, s, s), m->is_single ? 8 : 11, atanh_ratio));
  y = where(m, x, IR_F_OEQ, INFINITY, x, fused(m, e, number(m, exponent_weight), y));
  y = where(m, x, IR_F_OEQ, 0, number(m, -INFINITY), y);
  return where(m, x, IR_F_ULT, 0, number(m, NAN), y);
}

real_t f64_log(math_t *m, real_t x) { return logarithm(m, x, M_LN2, 1); }
static real_t log2_of(math_t *m, real_t x) { return logarithm(m, x, 1, M_LOG2E); }
static real_t log10_of(math_t *m, real_t x) { return logarithm(m, x, M_LN2 * M_LOG10E, M_LOG10E); }

// The quotient undoes the rounding of 1 + x.
static real_t log1p_of(math_t *m, real_t x) {
  real_t sum = plus(m, x, 1);
  real_t y = mul(m, f64_log(m, sum), over(m, x, plus(m, sum, -1)));
  return where(m, sum, IR_F_OEQ, 1, x, where(m, x, IR_F_OEQ, INFINITY, x, y));
}

// 2^(y log2 x) for a positive and finite f32 x. pow is common, so this has the fewest terms that
// f32 needs.
static real_t ordinary_single_power(math_t *m, MlirValue x, MlirValue y) {
  static const int64_t SQRT_HALF_BITS = 0x3fe6a09e667f3bcd;
  static const double ANCHOR = 0x1.8p52 + BIAS;  // Adding it leaves an exponent in the low bits.
  ir_builder_t *b = m->b;
  // x = 2^e f with f near 1, as the exponent of x sqrt 2 is e.
  MlirValue bits = ir_as_int(b, widened(m, x));
  bits = ir_add_int(b, bits, ((int64_t)BIAS << MANTISSA_BITS) - SQRT_HALF_BITS);
  MlirValue mantissa = ir_binary_int(b, OP_ANDI, bits, (INT64_C(1) << MANTISSA_BITS) - 1);
  real_t f = from_bits(m, ir_add_int(b, mantissa, SQRT_HALF_BITS));
  real_t e = exponent_of(m, bits, BIAS);
  real_t s = over(m, plus(m, f, -1), plus(m, f, 1));
  real_t log2_x = fused(m, times(m, s, 2 * M_LOG2E), series(m, mul(m, s, s), 6, atanh_ratio), e);

  real_t t = clamp(m, mul(m, widened(m, y), log2_x), 200);
  real_t anchored = plus(m, t, ANCHOR);
  real_t power = series(m, sub(m, t, plus(m, anchored, -ANCHOR)), 8, exp2_ratio);
  return mul(m, power, power_of_two(m, anchored));
}

// For an f32 x that is not negative. It looks for special numbers only once.
static MlirValue single_power(math_t *m, MlirValue x, MlirValue y) {
  ir_builder_t *b = m->b;
  real_t power = in_f32(m) ? f32_power(m, x, y) : ordinary_single_power(m, x, y);
  MlirValue inverse = over(m, ir_float_like(b, x, 1), x);
  MlirValue of_extreme = where(m, y, IR_F_OLT, 0, inverse, x);
  of_extreme = where(m, y, IR_F_UNO, 0, ir_float_like(b, x, NAN), of_extreme);
  MlirValue is_extreme = ir_cmpf(b, IR_F_UEQ, x, ir_float_like(b, x, 0));
  is_extreme = ir_or(b, is_extreme, ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, INFINITY)));
  return ir_select(b, is_extreme, of_extreme, ir_convert(b, power, ir_f32_type(b)));
}

// Signs and special cases are settled in the operands' own type, which fills fewer registers.
static MlirValue pow_of(math_t *m, MlirValue x, MlirValue y) {
  ir_builder_t *b = m->b;
  if (ir_is_int(ir_type(y))) y = widened(m, y);
  MlirValue one = ir_float_like(b, x, 1);
  MlirValue size = size_of(m, x);
  MlirValue power =
      m->is_single ? single_power(m, size, y) : f64_exp2(m, mul(m, y, log2_of(m, size)));
  power = where(m, size, IR_F_OEQ, 1, one, power);
  MlirValue half = times(m, y, 0.5);
  MlirValue is_whole = ir_cmpf(b, IR_F_OEQ, y, ir_unary(b, OP_TRUNC, y));
  MlirValue is_odd = ir_and(b, is_whole, ir_cmpf(b, IR_F_ONE, half, ir_unary(b, OP_TRUNC, half)));
  power = ir_select(b, is_odd, signed_as(m, power, x), power);
  MlirValue of_finite = ir_select(b, is_whole, power, ir_float_like(b, x, NAN));
  MlirValue of_negative = where(m, size, IR_F_OEQ, INFINITY, power, of_finite);
  return where(m, y, IR_F_OEQ, 0, one, where(m, x, IR_F_OLT, 0, of_negative, power));
}

// One Newton step repairs what the logarithm loses, which from f64 is too little to show in f32.
static real_t cbrt_of(math_t *m, real_t x) {
  real_t y = signed_as(m, f64_exp2(m, times(m, log2_of(m, size_of(m, x)), 1.0 / 3)), x);
  if (m->is_single && !in_f32(m)) return y;
  real_t better = fused(m, sub(m, over(m, x, mul(m, y, y)), y), number(m, 1.0 / 3), y);
  return where(m, better, IR_F_UNO, 0, y, better);
}

// Hyperbolic functions.

static real_t cosh_of(math_t *m, real_t x) {
  real_t half = shifted_exp(m, size_of(m, x), -1);
  return add(m, half, over(m, number(m, 0.25), half));
}

static real_t sinh_of(math_t *m, real_t x) {
  real_t size = size_of(m, x);
  real_t t = expm1_of(m, size);
  real_t small = times(m, add(m, t, over(m, t, plus(m, t, 1))), 0.5);
  return signed_as(m, where(m, size, IR_F_OGT, 20, shifted_exp(m, size, -1), small), x);
}

static real_t tanh_of(math_t *m, real_t x) {
  real_t t = expm1_of(m, times(m, size_of(m, clamp(m, x, 20)), 2));
  return signed_as(m, over(m, t, plus(m, t, 2)), x);
}

// ln(1 + x), or ln 2y where y is so large that x may have overflowed.
static real_t area(math_t *m, real_t x, real_t y) {
  real_t ln = log1p_of(m, where(m, y, IR_F_OGT, 1e9, plus(m, y, -1), x));
  return where(m, y, IR_F_OGT, 1e9, plus(m, ln, M_LN2), ln);
}

static real_t asinh_of(math_t *m, real_t x) {
  real_t size = size_of(m, x);
  real_t square = mul(m, x, x);
  return signed_as(
      m, area(m, add(m, size, over(m, square, plus(m, root(m, plus(m, square, 1)), 1))), size), x);
}

static real_t acosh_of(math_t *m, real_t x) {
  real_t t = plus(m, x, -1);
  return area(m, add(m, t, mul(m, root(m, t), root(m, plus(m, x, 1)))), x);
}

static real_t atanh_of(math_t *m, real_t x) {
  real_t size = size_of(m, x);
  real_t ratio = over(m, times(m, size, 2), sub(m, number(m, 1), size));
  return signed_as(m, times(m, log1p_of(m, ratio), 0.5), x);
}

// Circular functions.

static const double WHOLE_ANCHOR = 0x1.8p52;  // Adding it leaves a whole number in the low bits.

// Its `quarters` have WHOLE_ANCHOR added.
static f64_angle_t anchored_angle(math_t *m, real_t x) {
  static const double half_pi[] = {M_PI_2, F64_HALF_PI_LOW, -0x1.f1976b7ed8fbcp-110};
  real_t anchored = fused(m, x, number(m, M_2_PI), number(m, WHOLE_ANCHOR));
  real_t whole = plus(m, anchored, -WHOLE_ANCHOR);
  real_t rest = x;
  for (int i = 0; i < COUNT_OF(half_pi); ++i) rest = fused(m, whole, number(m, -half_pi[i]), rest);
  return (f64_angle_t){where(m, whole, IR_F_OEQ, 0, x, rest), anchored};
}

real_t f64_turned_sin(math_t *m, real_t x, int quarters) {
  ir_builder_t *b = m->b;
  x = where(m, size_of(m, x), IR_F_OLT, 0x1p48, x, number(m, NAN));
  f64_angle_t angle = in_f32(m) ? f32_angle(m, x) : anchored_angle(m, x);
  real_t rest = angle.rest;
  real_t anchored = in_f32(m) ? plus(m, angle.quarters, 0x1.8p23) : angle.quarters;
  MlirValue turns = ir_add_int(b, ir_as_int(b, anchored), quarters);
  real_t square = mul(m, rest, rest);
  int terms = m->is_single ? 6 : 10;
  real_t sine = mul(m, rest, series(m, square, terms, sin_ratio));
  real_t cosine = series(m, square, terms, cos_ratio);
  real_t y =
      ir_select(b, ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_ANDI, turns, 1), 0), sine, cosine);
  MlirValue is_first_half = ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_ANDI, turns, 2), 0);
  return ir_select(b, is_first_half, y, ir_unary(b, OP_NEGF, y));
}

static real_t sin_of(math_t *m, real_t x) { return f64_turned_sin(m, x, 0); }
static real_t cos_of(math_t *m, real_t x) { return f64_turned_sin(m, x, 1); }
static real_t tan_of(math_t *m, real_t x) {
  real_t sine = sin_of(m, x);
  return over(m, sine, cos_of(m, x));
}

static real_t atan2_of(math_t *m, real_t y, real_t x) {
  ir_builder_t *b = m->b;
  real_t rise = size_of(m, y);
  real_t run = size_of(m, x);
  MlirValue is_steep = ir_cmpf(b, IR_F_OGT, rise, run);
  real_t slope = over(m, ir_select(b, is_steep, run, rise), ir_select(b, is_steep, rise, run));
  // 0 / 0 and inf / inf.
  slope = ir_select(b, ir_cmpf(b, IR_F_OEQ, rise, run),
                    where(m, run, IR_F_OEQ, 0, run, number(m, 1)), slope);
  MlirValue is_far = ir_cmpf(b, IR_F_OGT, slope, number(m, M_SQRT2 - 1));
  slope = ir_select(b, is_far, over(m, plus(m, slope, -1), plus(m, slope, 1)), slope);
  real_t angle = mul(
      m, slope, series(m, times(m, mul(m, slope, slope), -1), m->is_single ? 11 : 22, atanh_ratio));
  angle = ir_select(b, is_far, plus(m, angle, M_PI_4), angle);
  angle = ir_select(b, is_steep, sub(m, number(m, M_PI_2), angle), angle);
  angle =
      where(m, signed_as(m, number(m, 1), x), IR_F_OLT, 0, sub(m, number(m, M_PI), angle), angle);
  return signed_as(m, angle, y);
}

static real_t other_leg(math_t *m, real_t x) {
  if (in_f32(m)) return root(m, mul(m, sub(m, number(m, 1), x), plus(m, x, 1)));
  return root(m, fused(m, ir_unary(m->b, OP_NEGF, x), x, number(m, 1)));
}

static real_t atan_of(math_t *m, real_t x) { return atan2_of(m, x, number(m, 1)); }
static real_t asin_of(math_t *m, real_t x) { return atan2_of(m, x, other_leg(m, x)); }
static real_t acos_of(math_t *m, real_t x) { return atan2_of(m, other_leg(m, x), x); }

// Every term of this series is positive, so nothing cancels.
static real_t erf_of(math_t *m, real_t x) {
  double limit = m->is_single ? 4 : 6;  // From here on the result rounds to 1.
  real_t square = mul(m, x, x);
  real_t sum = series(m, square, m->is_single ? 46 : MAX_TERMS, erf_ratio);
  real_t y = mul(m, mul(m, times(m, x, M_2_SQRTPI), sum), f64_exp(m, times(m, square, -1)));
  return where(m, size_of(m, x), IR_F_OGE, limit, signed_as(m, number(m, 1), x), clamp(m, y, 1));
}

static const struct {
  op_t kind;
  real_t (*unary)(math_t *m, real_t x);
  real_t (*binary)(math_t *m, real_t x, real_t y);
} functions[] = {
    {OP_EXP, f64_exp},    {OP_EXP2, f64_exp2},        {OP_EXPM1, expm1_of}, {OP_LOG, f64_log},
    {OP_LOG2, log2_of},   {OP_LOG10, log10_of},       {OP_LOG1P, log1p_of}, {OP_CBRT, cbrt_of},
    {OP_SINH, sinh_of},   {OP_COSH, cosh_of},         {OP_TANH, tanh_of},   {OP_ASINH, asinh_of},
    {OP_ACOSH, acosh_of}, {OP_ATANH, atanh_of},       {OP_SIN, sin_of},     {OP_COS, cos_of},
    {OP_TAN, tan_of},     {OP_ASIN, asin_of},         {OP_ACOS, acos_of},   {OP_ATAN, atan_of},
    {OP_ERF, erf_of},     {OP_ATAN2, NULL, atan2_of},
};

MlirValue f64_function(math_t *m, MlirOperation op, ir_values_t operands) {
  if (IR_IS_ANY(op, OP_POWF, OP_FPOWI)) return pow_of(m, operands.at[0], operands.at[1]);
  for (int i = 0; i < COUNT_OF(functions); ++i) {
    if (!ir_is(op, functions[i].kind)) continue;
    real_t x = widened(m, operands.at[0]);
    real_t y = functions[i].unary ? functions[i].unary(m, x)
                                  : functions[i].binary(m, x, widened(m, operands.at[1]));
    return ir_convert(m->b, y, ir_element(ir_type(operands.at[0])));
  }
  return IR_NO_VALUE;
}

MlirValue formula_in_f64(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  math_t m = math_for(b, operands.at[0]);
  return f64_function(&m, op, operands);
}
