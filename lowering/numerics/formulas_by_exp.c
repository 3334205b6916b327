// Math functions for hardware that has instructions for exp, log and sqrt, but no f64 and no fused
// multiply-add. Most are the formulas of the other families, computed in f32. This file has the
// steps in which those lean on the digits or the range of f64.
#include <float.h>
#include <math.h>

#include "lowering/numerics/formulas_f64.h"

enum { MANTISSA_BITS = 23, BIAS = 127, EXPONENT_FIELD = 0x7f800000, LOW_HALF_BITS = 12 };

static real_t with_bits(math_t *m, real_t x, op_t kind, int64_t bits) {
  return ir_as_f32(m->b, ir_binary_int(m->b, kind, ir_as_int(m->b, x), bits));
}

// The first 12 bits of x. The product of two such halves is exact.
static real_t high_half(math_t *m, real_t x) {
  return with_bits(m, x, OP_ANDI, -(1 << LOW_HALF_BITS));
}

// Takes the first 12 bits off `*constant`.
static double next_piece(double *constant) {
  double unit = ldexp(1, ilogb(*constant) + 1 - LOW_HALF_BITS);
  double piece = trunc(*constant / unit) * unit;
  *constant -= piece;
  return piece;
}

// Rounds to a multiple of 2^exponent, by adding a number whose last place is that.
static real_t rounded_to(math_t *m, real_t x, int exponent) {
  double anchor = ldexp(1.5, MANTISSA_BITS + exponent);
  return plus(m, plus(m, x, anchor), -anchor);
}

static real_t within(math_t *m, real_t x, double low, double high) {
  x = ir_binary(m->b, OP_MAXIMUMF, x, number(m, low));
  return ir_binary(m->b, OP_MINIMUMF, x, number(m, high));
}

static MlirValue largest_element(ir_builder_t *b, MlirValue x) {
  for (int axis = ir_rank(ir_type(x)) - 1; axis >= 0; --axis)
    x = ir_reduce(b, OP_MAXIMUMF, x, axis);
  return x;
}

// Exponents.

f64_parts_t f32_split(math_t *m, real_t x) {
  real_t normal = where(m, x, IR_F_OLT, FLT_MIN, times(m, x, 0x1p24), x);
  real_t bias = where(m, x, IR_F_OLT, FLT_MIN, number(m, BIAS - 1 + 24), number(m, BIAS - 1));
  MlirValue field = ir_binary_int(m->b, OP_SHRUI, ir_as_int(m->b, normal), MANTISSA_BITS);
  real_t mantissa = with_bits(m, normal, OP_ANDI, (1 << MANTISSA_BITS) - 1);
  real_t fraction = with_bits(m, mantissa, OP_ORI, (BIAS - 1) << MANTISSA_BITS);
  return (f64_parts_t){fraction, sub(m, widened(m, field), bias)};
}

// In three steps, as 2^whole may be out of range when the result is not. The largest comes last,
// so that a subnormal result is rounded once.
real_t f32_scaled(math_t *m, real_t x, real_t whole) {
  real_t steps[3];
  for (int i = COUNT_OF(steps) - 1; i >= 0; --i) {
    steps[i] = within(m, whole, -100, 100);
    whole = sub(m, whole, steps[i]);
  }
  for (int i = 0; i < COUNT_OF(steps); ++i)
    x = mul(m, x, with_bits(m, plus(m, steps[i], 0x1p23 + BIAS), OP_SHLI, MANTISSA_BITS));
  return x;
}

// e^(high + low), where `low` is much the smaller, but their rounded sum would lose digits.
static real_t exp_of_sum(math_t *m, real_t high, real_t low) {
  // A sum that was rounded up past this would overflow before `lost` could bring it back.
  static const double LARGEST_EXPONENT = 0x1.62e42ep6;
  real_t sum = ir_binary(m->b, OP_MINIMUMF, add(m, high, low), number(m, LARGEST_EXPONENT));
  real_t lost = within(m, sub(m, low, sub(m, sum, high)), -1, 1);
  real_t y = ir_unary(m->b, OP_EXP, sum);
  return add(m, y, mul(m, y, lost));
}

real_t f32_bell(math_t *m, real_t x) {
  x = within(m, x, -16, 16);
  real_t high = high_half(m, x);
  return exp_of_sum(m, times(m, mul(m, high, high), -1), mul(m, sub(m, high, x), add(m, high, x)));
}

// e^(y ln x) magnifies the error of the logarithm up to 88 times, so that is kept in two parts.
// With x = 2^e f and s = (f - 1) / (f + 1), ln x = e ln 2 + 2 (s + s^3 / 3 + ...).
real_t f32_power(math_t *m, real_t x, real_t y) {
  static const double LN2_HIGH = 355.0 / 512;
  static const double TERMS[] = {2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11};
  f64_parts_t parts = f64_near_one(m, x);
  real_t f = parts.fraction;
  real_t above = plus(m, f, -1);
  real_t below = plus(m, f, 1);
  real_t s_high = high_half(m, over(m, above, below));
  real_t below_high = high_half(m, below);
  real_t left = sub(m, above, mul(m, s_high, below_high));
  real_t s_low = over(m, sub(m, left, mul(m, s_high, sub(m, f, plus(m, below_high, -1)))), below);
  real_t s = add(m, s_high, s_low);
  real_t square = mul(m, s, s);
  real_t tail = formula_polynomial(m->b, ir_fma, square, TERMS, COUNT_OF(TERMS));
  tail = fused(m, mul(m, s, square), tail, times(m, s_low, 2));
  tail = fused(m, parts.exponent, number(m, M_LN2 - LN2_HIGH), tail);

  real_t coarse = times(m, parts.exponent, LN2_HIGH);
  real_t fine = times(m, s_high, 2);
  real_t log_high = high_half(m, add(m, add(m, coarse, fine), tail));
  real_t log_low = add(m, add(m, sub(m, coarse, log_high), fine), tail);
  y = within(m, y, -0x1p40, 0x1p40);
  real_t y_high = high_half(m, y);
  real_t low = fused(m, sub(m, y, y_high), log_high, mul(m, y, log_low));
  return exp_of_sum(m, mul(m, y_high, log_high), low);
}

// Angles.

static const double NEAR_ANGLE = 0x1p20;

// The count of quarter turns, in two halves, times pi / 2, in pieces: the products are exact.
static f64_angle_t near_angle(math_t *m, real_t x) {
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, times(m, x, M_2_PI));
  real_t high = rounded_to(m, whole, 10);
  real_t low = sub(m, whole, high);
  double left = M_PI_2;
  for (int i = 0; i < 3; ++i) {
    double piece = next_piece(&left);
    x = sub(m, x, times(m, high, piece));
    x = sub(m, x, times(m, low, piece));
  }
  return (f64_angle_t){sub(m, x, times(m, whole, left + F64_HALF_PI_LOW)), whole};
}

// Each half of x times each piece of 1 / 2 pi is an exact number of turns, whose whole part does
// not matter. Of the fractions, the first bits add up exactly, and the others are small.
static f64_angle_t far_angle(math_t *m, real_t x) {
  double inverse[] = {0x1.45f306dc9c880p-3, 0x1.529fc2757d1e0p-54};
  real_t high = high_half(m, x);
  real_t halves[] = {high, sub(m, x, high)};
  real_t coarse = number(m, 0);
  real_t fine = coarse;
  for (int part = 0; part < COUNT_OF(inverse); ++part) {
    while (inverse[part] != 0) {
      double piece = next_piece(&inverse[part]);
      for (int i = 0; i < COUNT_OF(halves); ++i) {
        real_t turns = times(m, halves[i], piece);
        real_t fraction = sub(m, turns, ir_unary(m->b, OP_ROUNDEVEN, turns));
        real_t first_bits = rounded_to(m, fraction, -20);
        coarse = add(m, coarse, first_bits);
        fine = add(m, fine, sub(m, fraction, first_bits));
      }
    }
  }
  real_t whole = ir_unary(m->b, OP_ROUNDEVEN, times(m, coarse, 4));
  real_t turns = add(m, sub(m, coarse, times(m, whole, 0.25)), fine);
  return (f64_angle_t){times(m, turns, 2 * M_PI), whole};
}

f64_angle_t f32_angle(math_t *m, real_t x) {
  ir_builder_t *b = m->b;
  f64_angle_t near = near_angle(m, x);
  real_t size = size_of(m, x);
  MlirValue largest = largest_element(b, size);
  MlirOperation branch =
      ir_if_begin(b, ir_cmpf(b, IR_F_UGT, largest, ir_float_like(b, largest, NEAR_ANGLE)));
  f64_angle_t far = far_angle(m, x);
  real_t rest = where(m, size, IR_F_OGT, NEAR_ANGLE, far.rest, near.rest);
  real_t quarters = where(m, size, IR_F_OGT, NEAR_ANGLE, far.quarters, near.quarters);
  ir_else(b, &branch, IR_VALUES(rest, quarters));
  ir_values_t angle = ir_if_end(b, branch, IR_VALUES(near.rest, near.quarters));
  return (f64_angle_t){where(m, size, IR_F_OEQ, 0, x, angle.at[0]), angle.at[1]};
}

// Remainders.

// `rest` modulo `divisor`, exactly, for a quotient below 2^10.
static real_t short_modulo(math_t *m, real_t rest, real_t divisor) {
  real_t quotient = ir_unary(m->b, OP_TRUNC, over(m, rest, divisor));
  real_t high = high_half(m, divisor);
  rest = sub(m, rest, mul(m, quotient, high));
  rest = sub(m, rest, mul(m, quotient, sub(m, divisor, high)));
  return where(m, rest, IR_F_OLT, 0, add(m, rest, divisor), rest);
}

// Long division of numbers that are not negative. Each trip takes at least 8 bits off the quotient,
// by dividing by y times a power of two. So most loops make one trip.
static real_t modulo(math_t *m, real_t x, real_t y) {
  ir_builder_t *b = m->b;
  x = where(m, y, IR_F_UEQ, 0, number(m, NAN), where(m, x, IR_F_OEQ, INFINITY, number(m, NAN), x));
  real_t log_x = ir_unary(b, OP_LOG, x);
  real_t bytes = times(m, sub(m, log_x, ir_unary(b, OP_LOG, y)), M_LOG2E / 8);
  MlirValue most = largest_element(b, where(m, bytes, IR_F_OGT, 0, bytes, number(m, 0)));
  MlirValue trips = ir_add_int(b, ir_convert(b, most, ir_int_type(b, 32)), 1);
  real_t fraction = times(m, f32_split(m, y).fraction, 0x1p-8);
  MlirValue zero = ir_i32(b, 0);
  ir_loop_t loop = ir_for_begin(b, zero, trips, ir_i32(b, 1), IR_VALUES(x));
  real_t rest = loop.carried.at[0];
  real_t multiple = mul(m, fraction, with_bits(m, rest, OP_ANDI, EXPONENT_FIELD));
  rest = short_modulo(m, rest, ir_binary(b, OP_MAXIMUMF, multiple, y));
  return where(m, y, IR_F_OEQ, INFINITY, x, ir_for_end(b, loop, IR_VALUES(rest)).at[0]);
}

real_t f32_left_over(math_t *m, real_t x, real_t y, op_t rounding) {
  y = size_of(m, y);
  if (rounding == OP_TRUNC) return signed_as(m, modulo(m, size_of(m, x), y), x);
  // Modulo 2y the quotient is 0, 1 or 2, and a tie goes to an even one.
  real_t rest = modulo(m, size_of(m, x), times(m, y, 2));
  real_t once = sub(m, rest, y);
  MlirValue again = ir_cmpf(m->b, IR_F_OGE, times(m, once, 2), y);
  once = ir_select(m->b, again, sub(m, once, y), once);
  rest = ir_select(m->b, ir_cmpf(m->b, IR_F_OGT, times(m, rest, 2), y), once, rest);
  return mul(m, rest, signed_as(m, number(m, 1), x));
}

bool formula_by_exp_branches(MlirOperation op) {
  return IR_IS_ANY(op, OP_SIN, OP_COS, OP_TAN, OP_REMF) ||
         (ir_is(op, OP_TD_LIBM) && formula_is_named(op, "remainder"));
}

MlirValue formula_by_exp(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  math_t m = {b, ir_type(operands.at[0]), .is_single = true};
  real_t x = operands.at[0];
  if (ir_is(op, OP_EXP2)) return f64_exp2(&m, x);
  if (ir_is(op, OP_RSQRT)) return over(&m, number(&m, 1), root(&m, x));
  if (IR_IS_ANY(op, OP_FMA, OP_LLVM_INTR_FMULADD))
    return add(&m, mul(&m, x, operands.at[1]), operands.at[2]);
  if (IR_IS_ANY(op, OP_TANH, OP_ERF)) return formula_levelling_off(b, op, x, true);
  if (IR_IS_ANY(op, OP_EXPM1, OP_TD_LIBM)) {
    MlirValue y = formula_in_f32(b, op, operands, NULL);
    if (IR_EXISTS(y)) return y;
  }
  MlirValue y = f64_function(&m, op, operands);
  return IR_EXISTS(y) ? y : f64_special_function(&m, op, operands);
}
