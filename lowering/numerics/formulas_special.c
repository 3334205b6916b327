// The rarer functions of C's library, and the special functions, for f32. They compute in f64,
// whose spare digits and range absorb the cancellation and overflow of the textbook formulas.
#include <math.h>

#include "lowering/numerics/formulas_f64.h"

#define POLYNOMIAL(m, x, terms) formula_polynomial((m)->b, ir_fma, x, terms, COUNT_OF(terms))

static real_t inverse(math_t *m, real_t x) { return over(m, number(m, 1), x); }
static real_t negated(math_t *m, real_t x) { return ir_unary(m->b, OP_NEGF, x); }
static real_t fraction_of(math_t *m, real_t x) { return sub(m, x, ir_unary(m->b, OP_FLOOR, x)); }

// Arithmetic.

static real_t exp10_of(math_t *m, real_t x) {
  return in_f32(m) ? f32_power(m, number(m, 10), x) : f64_exp2(m, times(m, x, M_LN10 * M_LOG2E));
}

static real_t fdim_of(math_t *m, real_t x, real_t y) {
  return ir_select(m->b, ir_cmpf(m->b, IR_F_OLE, x, y), number(m, 0), sub(m, x, y));
}

// An infinite side wins even over NaN.
static real_t unscaled_hypot(math_t *m, real_t x, real_t y) {
  real_t x_square = mul(m, x, x);
  real_t y_square = mul(m, y, y);
  real_t sum = where(m, x_square, IR_F_OEQ, INFINITY, x_square, add(m, x_square, y_square));
  return root(m, where(m, y_square, IR_F_OEQ, INFINITY, y_square, sum));
}

// In f32 the squares could overflow or vanish.
static real_t hypot_of(math_t *m, real_t x, real_t y) {
  if (!in_f32(m)) return unscaled_hypot(m, x, y);
  real_t size = add(m, size_of(m, x), size_of(m, y));
  real_t scale = where(m, size, IR_F_OLT, 0x1p-40, number(m, 0x1p90), number(m, 1));
  scale = where(m, size, IR_F_UGT, 0x1p40, number(m, 0x1p-70), scale);
  return over(m, unscaled_hypot(m, mul(m, x, scale), mul(m, y, scale)), scale);
}

// Exact for quotients up to 2^26, which f64 holds too finely to round to the wrong whole number.
static real_t left_over(math_t *m, real_t x, real_t y, op_t rounding) {
  if (in_f32(m)) return f32_left_over(m, x, y, rounding);
  real_t quotient = ir_unary(m->b, rounding, over(m, x, y));
  real_t rest = where(m, quotient, IR_F_OEQ, 0, x, fused(m, negated(m, quotient), y, x));
  return where(m, rest, IR_F_OEQ, 0, signed_as(m, rest, x), rest);
}

static real_t fmod_of(math_t *m, real_t x, real_t y) { return left_over(m, x, y, OP_TRUNC); }
static real_t remainder_of(math_t *m, real_t x, real_t y) {
  return left_over(m, x, y, OP_ROUNDEVEN);
}

static real_t ldexp_of(math_t *m, real_t x, real_t exponent) {
  exponent = where(m, exponent, IR_F_UNO, 0, number(m, INFINITY), exponent);
  return f64_scaled(m, x, ir_unary(m->b, OP_TRUNC, clamp(m, exponent, 500)));
}

static real_t logb_of(math_t *m, real_t x) {
  real_t size = size_of(m, x);
  real_t exponent = plus(m, f64_split(m, size).exponent, -1);
  exponent = where(m, size, IR_F_UEQ, INFINITY, size, exponent);
  return where(m, size, IR_F_OEQ, 0, number(m, -INFINITY), exponent);
}

// The lowest i32 for zero and NaN, and the highest for infinity, as in libdevice.
static real_t ilogb_of(math_t *m, real_t x) {
  real_t exponent = logb_of(m, x);
  exponent = where(m, exponent, IR_F_ULT, INT32_MIN, number(m, INT32_MIN), exponent);
  return where(m, exponent, IR_F_OGT, INT32_MAX, number(m, INT32_MAX), exponent);
}

// Error functions. The tables are minimax fits of the relative error, lowest power first.

static real_t erfc_of(math_t *m, real_t x) {
  // e^(x^2) erfc(x) / t in powers of t = 3 / (3 + x), until the result underflows at 10.1.
  static const double TERMS[] = {0.188035993059,    0.188680741784, 0.17147385259,  0.191907134687,
                                 -0.00122824351706, 0.402221223695, -0.43963636878, 0.534582063568,
                                 -0.291665871541,   0.0556294724643};
  real_t t = over(m, number(m, 3), plus(m, size_of(m, x), 3));
  real_t bell = in_f32(m) ? f32_bell(m, x) : f64_exp(m, negated(m, mul(m, x, x)));
  real_t y = mul(m, mul(m, t, bell), POLYNOMIAL(m, t, TERMS));
  y = where(m, x, IR_F_OLT, 0, plus(m, negated(m, y), 2), y);
  if (!in_f32(m)) return y;
  // Near zero the terms cancel.
  return where(m, x, IR_F_OLT, 0.5, sub(m, number(m, 1), ir_unary(m->b, OP_ERF, x)), y);
}

static real_t erfinv_of(math_t *m, real_t x) {
  // erfinv(x) / x in powers of t = ln(1 - ln(1 - x^2) / 4), up to the last f32 below 1.
  static const double TERMS[] = {0.886226922751,  0.928055625236,   0.64876113631,  0.191274534986,
                                 -0.125042179862, -0.0516263744533, -0.46279393289, 1.24126225326,
                                 -2.00288195429,  2.0734434851,     -0.34449570669, -2.0974713266,
                                 2.91892234105,   -1.94416547177,   0.735033418197, -0.152035408111,
                                 0.0134549795484};
  real_t gap = fused(m, negated(m, x), x, number(m, 1));
  real_t t = f64_log(m, plus(m, times(m, f64_log(m, gap), -0.25), 1));
  return mul(m, x, where(m, gap, IR_F_OEQ, 0, t, POLYNOMIAL(m, t, TERMS)));
}

// The gamma function.

// ln |gamma(x)|. Stirling's series gives it at z = |x| + SHIFT, and gamma(z) is gamma(|x|) times
// |x| (|x| + 1) ... (z - 1). For a negative x, gamma(x) gamma(-x) = -pi / (x sin(pi x)).
static real_t lgamma_of(math_t *m, real_t x) {
  enum { SHIFT = 7 };
  static const double STIRLING[] = {1.0 / 12,    -1.0 / 360, 1.0 / 1260,
                                    -1.0 / 1680, 1.0 / 1188, -691.0 / 360360};
  real_t size = size_of(m, x);
  real_t product = size;
  for (int i = 1; i < SHIFT; ++i) product = mul(m, product, plus(m, size, i));
  real_t z = plus(m, size, SHIFT);
  real_t step = inverse(m, z);
  real_t y =
      fused(m, step, POLYNOMIAL(m, mul(m, step, step), STIRLING), number(m, log(2 * M_PI) / 2));
  y = fused(m, plus(m, z, -0.5), f64_log(m, z), sub(m, y, z));

  real_t angle = times(m, sub(m, x, ir_unary(m->b, OP_ROUNDEVEN, x)), M_PI);
  real_t mirror = times(m, size_of(m, mul(m, x, f64_turned_sin(m, angle, 0))), M_1_PI);
  real_t divisor = where(m, x, IR_F_OLT, 0, over(m, mirror, product), product);
  y = where(m, x, IR_F_OLT, 0, negated(m, y), y);
  y = where(m, size, IR_F_OEQ, INFINITY, size, sub(m, y, f64_log(m, divisor)));
  return where(m, x, IR_F_OEQ, 1, number(m, 0), where(m, x, IR_F_OEQ, 2, number(m, 0), y));
}

// Below zero the sign alternates from pole to pole.
static real_t tgamma_of(math_t *m, real_t x) {
  real_t size = f64_exp(m, lgamma_of(m, x));
  real_t below = where(m, fraction_of(m, times(m, x, 0.5)), IR_F_OGT, 0.5, negated(m, size), size);
  below = where(m, fraction_of(m, x), IR_F_UEQ, 0, number(m, NAN), below);
  return where(m, x, IR_F_OLT, 0, below, signed_as(m, size, x));
}

// Bessel functions of order n, 0 or 1: a power series up to BESSEL_FAR, and Hankel's asymptotic
// series from there on. At that point each is good for 11 decimal places.

enum { BESSEL_FAR = 12, POWER_TERMS = 27, HANKEL_PAIRS = 10 };

// (x / 2)^n times the sum of w(k) (sign x^2 / 4)^k / (k! (k + n)!). The weight w is 1, or for the
// second kind digamma(k + 1) + digamma(k + n + 1).
static real_t power_series(math_t *m, real_t x, int n, int sign, bool is_second_kind) {
  static const double EULER_GAMMA = 0.57721566490153286;
  double terms[POWER_TERMS];
  double term = 1;
  double weight = n - (2 * EULER_GAMMA);
  for (int k = 1; k <= POWER_TERMS; ++k) {
    terms[k - 1] = is_second_kind ? weight * term : term;
    term *= sign / (4.0 * k * (k + n));
    weight += (1.0 / k) + (1.0 / (k + n));
  }
  real_t sum = POLYNOMIAL(m, mul(m, x, x), terms);
  return n ? mul(m, times(m, x, 0.5), sum) : sum;
}

typedef struct {
  real_t even, odd;
} hankel_t;

// The sum of a(k) / x^k, where a(k) = a(k - 1) (4 n^2 - (2k - 1)^2) / 8k, in two halves. Within
// each half, every other term is multiplied by `sign`.
static hankel_t hankel_series(math_t *m, real_t x, int n, int sign) {
  double terms[2][HANKEL_PAIRS];
  double term = 1;
  for (int k = 0; k < 2 * HANKEL_PAIRS; ++k) {
    terms[k % 2][k / 2] = term;
    term *= ((4 * n * n) - (((2 * k) + 1) * ((2 * k) + 1))) / (8.0 * (k + 1));
  }
  real_t step = inverse(m, x);
  real_t square = times(m, mul(m, step, step), sign);
  real_t even = POLYNOMIAL(m, square, terms[0]);
  return (hankel_t){even, mul(m, step, POLYNOMIAL(m, square, terms[1]))};
}

// Far out, J is a fading wave, and Y is the same wave a quarter of a turn later.
static real_t wave(math_t *m, real_t x, int n, int delay) {
  hankel_t sum = hankel_series(m, x, n, -1);
  real_t sine = f64_turned_sin(m, x, -n - delay);
  real_t cosine = f64_turned_sin(m, x, 1 - n - delay);
  real_t y = mul(m, add(m, sum.even, sum.odd), cosine);
  y = fused(m, sub(m, sum.even, sum.odd), sine, y);
  return over(m, y, root(m, times(m, x, M_PI)));
}

// J or I, given what it is for a large |x|. Order 1 is odd.
static real_t first_kind(math_t *m, real_t x, int n, int sign, real_t far) {
  if (n) far = where(m, x, IR_F_OLT, 0, negated(m, far), far);
  return where(m, size_of(m, x), IR_F_OLT, BESSEL_FAR, power_series(m, x, n, sign, false), far);
}

static real_t bessel_j(math_t *m, real_t x, int n) {
  return first_kind(m, x, n, -1, wave(m, size_of(m, x), n, 0));
}

static real_t bessel_i(math_t *m, real_t x, int n) {
  real_t size = size_of(m, clamp(m, x, 100));  // It has overflowed by then.
  hankel_t sum = hankel_series(m, size, n, 1);
  real_t far = mul(m, f64_exp(m, size), sub(m, sum.even, sum.odd));
  return first_kind(m, x, n, 1, over(m, far, root(m, times(m, size, 2 * M_PI))));
}

static real_t bessel_y(math_t *m, real_t x, int n) {
  real_t y = times(m, power_series(m, x, n, -1, true), -0.5);
  real_t logarithm = f64_log(m, times(m, x, 0.5));
  y = fused(m, logarithm, power_series(m, x, n, -1, false), y);
  if (n) y = where(m, x, IR_F_OEQ, 0, logarithm, sub(m, y, inverse(m, x)));
  return where(m, x, IR_F_OLT, BESSEL_FAR, times(m, y, M_2_PI), wave(m, x, n, 1));
}

static const struct {
  const char *name;
  real_t (*unary)(math_t *m, real_t x);
  real_t (*binary)(math_t *m, real_t x, real_t y);
  real_t (*of_order)(math_t *m, real_t x, int order);
  int order;
  bool needs_f64;  // In f32 its terms cancel too far, as do those of the Bessel functions.
} FUNCTIONS[] = {
    {"exp10", exp10_of},
    {"logb", logb_of},
    {"ilogb", ilogb_of},
    {"erfc", erfc_of},
    {"erfinv", erfinv_of, .needs_f64 = true},
    {"lgamma", lgamma_of, .needs_f64 = true},
    {"tgamma", tgamma_of, .needs_f64 = true},
    {"fdim", .binary = fdim_of},
    {"hypot", .binary = hypot_of},
    {"remf", .binary = fmod_of},
    {"remainder", .binary = remainder_of},
    {"ldexp", .binary = ldexp_of},
    {"j0", .of_order = bessel_j, 0},
    {"j1", .of_order = bessel_j, 1},
    {"y0", .of_order = bessel_y, 0},
    {"y1", .of_order = bessel_y, 1},
    {"cyl_bessel_i0", .of_order = bessel_i, 0},
    {"cyl_bessel_i1", .of_order = bessel_i, 1},
};

MlirValue f64_special_function(math_t *m, MlirOperation op, ir_values_t operands) {
  for (int i = 0; i < COUNT_OF(FUNCTIONS); ++i) {
    int arity = FUNCTIONS[i].binary ? 2 : 1;
    if (!formula_is_named(op, FUNCTIONS[i].name) || operands.count != arity) continue;
    if (in_f32(m) && (FUNCTIONS[i].needs_f64 || FUNCTIONS[i].of_order)) break;
    real_t y = widened(m, operands.at[0]);
    if (FUNCTIONS[i].unary) y = FUNCTIONS[i].unary(m, y);
    if (FUNCTIONS[i].binary) y = FUNCTIONS[i].binary(m, y, widened(m, operands.at[1]));
    if (FUNCTIONS[i].of_order) y = FUNCTIONS[i].of_order(m, y, FUNCTIONS[i].order);
    MlirValue result = ir_convert(m->b, y, ir_element(ir_type(ir_result(op, 0))));
    if (!in_f32(m) || ir_is_float(ir_type(result))) return result;
    // The highest i32 is no f32.
    return where(m, y, IR_F_OGE, 0x1p31, ir_int(m->b, ir_type(result), INT32_MAX), result);
  }
  return IR_NO_VALUE;
}

MlirValue formula_special(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  math_t m = math_for(b, operands.at[0]);
  return f64_special_function(&m, op, operands);
}
