// Taylor series in f64, on a reduced argument.
#include <math.h>

#include "lowering/llvm/ops.h"
#include "lowering/numerics/formulas.h"

typedef MlirValue real_t;  // An f64.

typedef struct {
  ir_builder_t *b;
  bool is_single;  // The result will be rounded to f32.
} math_t;

enum { MAX_TERMS = 104 };
static const double LN2_LOW = 0x1.abc9e3b39803fp-56;  // ln 2 - M_LN2

static real_t number(math_t *m, double x) {
  return ir_float(m->b, mlirF64TypeGet(m->b->context), x);
}
static real_t add(math_t *m, real_t x, real_t y) { return ir_add(m->b, x, y); }
static real_t plus(math_t *m, real_t x, double y) { return add(m, x, number(m, y)); }
static real_t mul(math_t *m, real_t x, real_t y) { return ir_mul(m->b, x, y); }
static real_t times(math_t *m, real_t x, double y) { return mul(m, x, number(m, y)); }
static real_t over(math_t *m, real_t x, real_t y) { return ir_binary(m->b, OP_DIVF, x, y); }
static real_t size_of(math_t *m, real_t x) { return ir_unary(m->b, OP_ABSF, x); }
static real_t root(math_t *m, real_t x) { return ir_unary(m->b, OP_SQRT, x); }
static real_t signed_as(math_t *m, real_t x, real_t sign) {
  return ir_binary(m->b, OP_COPYSIGN, x, sign);
}

static real_t fused(math_t *m, real_t x, real_t y, real_t z) { return ir_fma(m->b, x, y, z); }

static real_t where(math_t *m, real_t x, ir_float_predicate_t is, double limit, real_t then,
                    real_t otherwise) {
  return ir_select(m->b, ir_cmpf(m->b, is, x, number(m, limit)), then, otherwise);
}

// Lets NaN through.
static real_t clamp(math_t *m, real_t x, double limit) {
  return where(m, size_of(m, x), IR_F_OGT, limit, signed_as(m, number(m, limit), x), x);
}

// The sum of c(n) x^n for n below `terms`, where c(0) = 1 and c(n) = c(n - 1) ratio(n).
static real_t series(math_t *m, real_t x, int terms, double (*ratio)(double n)) {
  double coefficients[MAX_TERMS] = {1};
  for (int n = 1; n < terms; ++n) coefficients[n] = coefficients[n - 1] * ratio(n);
  return formula_polynomial(m->b, ir_fma, x, coefficients, terms);
}

static double expm1_ratio(double n) { return 1 / (n + 1); }
static double atanh_ratio(double n) { return ((2 * n) - 1) / ((2 * n) + 1); }
static double sin_ratio(double n) { return -1 / (2 * n * ((2 * n) + 1)); }
static double cos_ratio(double n) { return -1 / (2 * n * ((2 * n) - 1)); }
static double erf_ratio(double n) { return 2 / ((2 * n) + 1); }

// Exponentials and logarithms.

static real_t expm1_near_zero(math_t *m, real_t x) {
  return mul(m, x, series(m, x, m->is_single ? 9 : 14, expm1_ratio));
}

static real_t scaled(math_t *m, real_t x, real_t whole) {
  MlirValue exponent = ir_cast(m->b, OP_FPTOSI, where(m, whole, IR_F_UNO, 0, number(m, 0), whole),
                               ir_int_type(m->b, 32));
  return llvm_intrinsic(m->b, "llvm.ldexp", IR_VALUES(x, exponent), ir_type(x));
}

// e^x 2^shift
static real_t shifted_exp(math_t *m, real_t x, int shift) {
  x = clamp(m, x, 1000);
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, times(m, x, M_LOG2E));
  real_t rest = fused(m, whole, number(m, -LN2_LOW), fused(m, whole, number(m, -M_LN2), x));
  return scaled(m, plus(m, expm1_near_zero(m, rest), 1), plus(m, whole, shift));
}

static real_t exp_of(math_t *m, real_t x) { return shifted_exp(m, x, 0); }

static real_t exp2_of(math_t *m, real_t x) {
  x = clamp(m, x, 2000);
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, x);
  return scaled(m, plus(m, expm1_near_zero(m, times(m, ir_sub(m->b, x, whole), M_LN2)), 1), whole);
}

static real_t expm1_of(math_t *m, real_t x) {
  return where(m, size_of(m, x), IR_F_OLT, 0.4, expm1_near_zero(m, x), plus(m, exp_of(m, x), -1));
}

// exponent_weight e + mantissa_weight ln f, where x = 2^e f and f is near 1.
static real_t logarithm(math_t *m, real_t x, double exponent_weight, double mantissa_weight) {
  MlirValue parts = llvm_intrinsic(m->b, "llvm.frexp", IR_VALUES(x),
                                   llvm_pair_type(m->b, ir_type(x), ir_int_type(m->b, 32)));
  real_t f = llvm_member(m->b, parts, 0);
  real_t e = ir_cast(m->b, OP_SITOFP, llvm_member(m->b, parts, 1), ir_type(x));
  e = where(m, f, IR_F_OLT, M_SQRT1_2, plus(m, e, -1), e);
  f = where(m, f, IR_F_OLT, M_SQRT1_2, add(m, f, f), f);
  real_t s = over(m, plus(m, f, -1), plus(m, f, 1));
  real_t y = mul(m, times(m, s, 2 * mantissa_weight),
                 series(m, mul(m, s, s), m->is_single ? 8 : 11, atanh_ratio));
  y = where(m, x, IR_F_OEQ, INFINITY, x, fused(m, e, number(m, exponent_weight), y));
  y = where(m, x, IR_F_OEQ, 0, number(m, -INFINITY), y);
  return where(m, x, IR_F_OLT, 0, number(m, NAN), y);
}

static real_t log_of(math_t *m, real_t x) { return logarithm(m, x, M_LN2, 1); }
static real_t log2_of(math_t *m, real_t x) { return logarithm(m, x, 1, M_LOG2E); }
static real_t log10_of(math_t *m, real_t x) { return logarithm(m, x, M_LN2 * M_LOG10E, M_LOG10E); }

// The quotient undoes the rounding of 1 + x.
static real_t log1p_of(math_t *m, real_t x) {
  real_t sum = plus(m, x, 1);
  real_t y = mul(m, log_of(m, sum), over(m, x, plus(m, sum, -1)));
  return where(m, sum, IR_F_OEQ, 1, x, where(m, x, IR_F_OEQ, INFINITY, x, y));
}

static real_t pow_of(math_t *m, real_t x, real_t y) {
  ir_builder_t *b = m->b;
  real_t size = size_of(m, x);
  real_t power = where(m, size, IR_F_OEQ, 1, size, exp2_of(m, mul(m, y, log2_of(m, size))));
  real_t half = times(m, y, 0.5);
  MlirValue is_whole = ir_cmpf(b, IR_F_OEQ, y, ir_unary(b, OP_TRUNC, y));
  MlirValue is_odd = ir_and(b, is_whole, ir_cmpf(b, IR_F_ONE, half, ir_unary(b, OP_TRUNC, half)));
  power = ir_select(b, is_odd, signed_as(m, power, x), power);
  real_t of_negative =
      where(m, size, IR_F_OEQ, INFINITY, power, ir_select(b, is_whole, power, number(m, NAN)));
  return where(m, y, IR_F_OEQ, 0, number(m, 1), where(m, x, IR_F_OLT, 0, of_negative, power));
}

// One Newton step repairs what the logarithm loses.
static real_t cbrt_of(math_t *m, real_t x) {
  real_t y = signed_as(m, exp2_of(m, times(m, log2_of(m, size_of(m, x)), 1.0 / 3)), x);
  real_t better = fused(m, ir_sub(m->b, over(m, x, mul(m, y, y)), y), number(m, 1.0 / 3), y);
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
  return where(m, y, IR_F_OGT, 1e9, plus(m, log_of(m, y), M_LN2), log1p_of(m, x));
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
  real_t ratio = over(m, times(m, size, 2), ir_sub(m->b, number(m, 1), size));
  return signed_as(m, times(m, log1p_of(m, ratio), 0.5), x);
}

// Circular functions.

// sin(x + quarters pi/2). Past 2^48, three doubles of pi no longer give the angle, so it is NaN.
static real_t turned_sin(math_t *m, real_t x, int quarters) {
  static const double half_pi[] = {M_PI_2, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
  ir_builder_t *b = m->b;
  x = where(m, size_of(m, x), IR_F_OLT, 0x1p48, x, number(m, NAN));
  // Adding this rounds to a whole number, and leaves that in the low bits.
  real_t anchored = fused(m, x, number(m, M_2_PI), number(m, 0x1.8p52));
  real_t whole = plus(m, anchored, -0x1.8p52);
  real_t rest = x;
  for (int i = 0; i < COUNT_OF(half_pi); ++i) rest = fused(m, whole, number(m, -half_pi[i]), rest);
  rest = where(m, whole, IR_F_OEQ, 0, x, rest);
  MlirValue turns = ir_add_int(b, ir_bitcast(b, anchored, ir_int_type(b, 64)), quarters);
  real_t square = mul(m, rest, rest);
  int terms = m->is_single ? 6 : 10;
  real_t sine = mul(m, rest, series(m, square, terms, sin_ratio));
  real_t cosine = series(m, square, terms, cos_ratio);
  real_t y =
      ir_select(b, ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_ANDI, turns, 1), 0), sine, cosine);
  MlirValue is_first_half = ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_ANDI, turns, 2), 0);
  return ir_select(b, is_first_half, y, ir_unary(b, OP_NEGF, y));
}

static real_t sin_of(math_t *m, real_t x) { return turned_sin(m, x, 0); }
static real_t cos_of(math_t *m, real_t x) { return turned_sin(m, x, 1); }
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
  angle = ir_select(b, is_steep, ir_sub(b, number(m, M_PI_2), angle), angle);
  angle = where(m, signed_as(m, number(m, 1), x), IR_F_OLT, 0, ir_sub(b, number(m, M_PI), angle),
                angle);
  return signed_as(m, angle, y);
}

static real_t other_leg(math_t *m, real_t x) {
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
  real_t y = mul(m, mul(m, times(m, x, M_2_SQRTPI), sum), exp_of(m, times(m, square, -1)));
  return where(m, size_of(m, x), IR_F_OGE, limit, signed_as(m, number(m, 1), x), clamp(m, y, 1));
}

static const struct {
  op_t kind;
  real_t (*unary)(math_t *m, real_t x);
  real_t (*binary)(math_t *m, real_t x, real_t y);
} functions[] = {
    {OP_EXP, exp_of},     {OP_EXP2, exp2_of},      {OP_EXPM1, expm1_of},       {OP_LOG, log_of},
    {OP_LOG2, log2_of},   {OP_LOG10, log10_of},    {OP_LOG1P, log1p_of},       {OP_CBRT, cbrt_of},
    {OP_SINH, sinh_of},   {OP_COSH, cosh_of},      {OP_TANH, tanh_of},         {OP_ASINH, asinh_of},
    {OP_ACOSH, acosh_of}, {OP_ATANH, atanh_of},    {OP_SIN, sin_of},           {OP_COS, cos_of},
    {OP_TAN, tan_of},     {OP_ASIN, asin_of},      {OP_ACOS, acos_of},         {OP_ATAN, atan_of},
    {OP_ERF, erf_of},     {OP_POWF, NULL, pow_of}, {OP_ATAN2, NULL, atan2_of},
};

MlirValue formula_in_f64(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  MlirType type = ir_type(operands.at[0]);
  MlirType wide = mlirF64TypeGet(b->context);
  math_t m = {b, ir_bits(type) == 32};
  for (int i = 0; i < COUNT_OF(functions); ++i) {
    if (!ir_is(op, functions[i].kind)) continue;
    real_t x = ir_convert(b, operands.at[0], wide);
    real_t y = functions[i].unary ? functions[i].unary(&m, x)
                                  : functions[i].binary(&m, x, ir_convert(b, operands.at[1], wide));
    return ir_convert(b, y, type);
  }
  return IR_NO_VALUE;
}
