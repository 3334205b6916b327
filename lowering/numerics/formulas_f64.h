// What the formulas that compute in f64 share: a short notation, and the basic functions. On
// hardware without f64 most of them also serve in f32, with other basic functions beneath them.
#ifndef TDKIT_LOWERING_NUMERICS_FORMULAS_F64_H
#define TDKIT_LOWERING_NUMERICS_FORMULAS_F64_H

#include "lowering/numerics/formulas.h"

typedef MlirValue real_t;  // An f64, or a vector of them.

typedef struct {
  ir_builder_t *b;
  MlirType type;   // Of every real_t. Of f32 only for formula_by_exp.
  bool is_single;  // The arguments were f32, and the result will be rounded to it.
} math_t;

static inline math_t math_for(ir_builder_t *b, MlirValue argument) {
  MlirType type = ir_type(argument);
  return (math_t){b, ir_with_element(type, mlirF64TypeGet(b->context)), ir_bits(type) == 32};
}

static inline bool in_f32(const math_t *m) { return ir_bits(m->type) == 32; }

static inline real_t widened(math_t *m, MlirValue x) {
  return ir_convert(m->b, x, ir_element(m->type));
}
static inline real_t number(math_t *m, double x) { return ir_float(m->b, m->type, x); }
static inline real_t sub(math_t *m, real_t x, real_t y) { return ir_sub(m->b, x, y); }
static inline real_t add(math_t *m, real_t x, real_t y) { return ir_add(m->b, x, y); }
static inline real_t plus(math_t *m, real_t x, double y) { return add(m, x, number(m, y)); }
static inline real_t mul(math_t *m, real_t x, real_t y) { return ir_mul(m->b, x, y); }
static inline real_t times(math_t *m, real_t x, double y) {
  return mul(m, x, ir_float_like(m->b, x, y));
}
static inline real_t over(math_t *m, real_t x, real_t y) { return ir_binary(m->b, OP_DIVF, x, y); }
static inline real_t size_of(math_t *m, real_t x) { return ir_unary(m->b, OP_ABSF, x); }
static inline real_t root(math_t *m, real_t x) { return ir_unary(m->b, OP_SQRT, x); }
static inline real_t signed_as(math_t *m, real_t x, real_t sign) {
  return ir_binary(m->b, OP_COPYSIGN, x, sign);
}

static inline real_t fused(math_t *m, real_t x, real_t y, real_t z) {
  return ir_fma(m->b, x, y, z);
}

static inline real_t where(math_t *m, real_t x, ir_float_predicate_t is, double limit, real_t then,
                           real_t otherwise) {
  return ir_select(m->b, ir_cmpf(m->b, is, x, ir_float_like(m->b, x, limit)), then, otherwise);
}

// Lets NaN through.
static inline real_t clamp(math_t *m, real_t x, double limit) {
  x = where(m, x, IR_F_OGT, limit, number(m, limit), x);
  return where(m, x, IR_F_OLT, -limit, number(m, -limit), x);
}

// x = fraction 2^exponent, with the fraction in [1/2, 1), for a positive and finite x.
typedef struct {
  real_t fraction, exponent;
} f64_parts_t;

f64_parts_t f64_split(math_t *m, real_t x);
f64_parts_t f64_near_one(math_t *m, real_t x);  // With the fraction in [sqrt(1/2), sqrt 2).
// x 2^whole. For an f32 result, 2^whole must be a normal f64.
real_t f64_scaled(math_t *m, real_t x, real_t whole);

real_t f64_exp(math_t *m, real_t x);
real_t f64_exp2(math_t *m, real_t x);
real_t f64_log(math_t *m, real_t x);
// sin(x + quarters pi/2). From 2^48 on, three doubles of pi no longer give the angle, so it is NaN.
real_t f64_turned_sin(math_t *m, real_t x, int quarters);

// formula_in_f64 and formula_special, in the type of `m`.
MlirValue f64_function(math_t *m, MlirOperation op, ir_values_t operands);
MlirValue f64_special_function(math_t *m, MlirOperation op, ir_values_t operands);

// An angle as a whole number of quarter turns and a rest of about pi / 4 at most.
typedef struct {
  real_t rest, quarters;
} f64_angle_t;

#define F64_HALF_PI_LOW 0x1.1a62633145c07p-54  // pi / 2 - M_PI_2

// formulas_by_exp.c: the steps that need a form of their own in f32.

f64_parts_t f32_split(math_t *m, real_t x);
real_t f32_scaled(math_t *m, real_t x, real_t whole);
real_t f32_bell(math_t *m, real_t x);             // e^(-x^2)
real_t f32_power(math_t *m, real_t x, real_t y);  // For a positive and finite x.
f64_angle_t f32_angle(math_t *m, real_t x);       // For an x below 2^48.
// x - y n, where n is x / y after `rounding`, OP_TRUNC or OP_ROUNDEVEN.
real_t f32_left_over(math_t *m, real_t x, real_t y, op_t rounding);

#endif
