// What the formulas that compute in f64 share: a short notation, and the basic functions.
#ifndef TDKIT_LOWERING_NUMERICS_FORMULAS_F64_H
#define TDKIT_LOWERING_NUMERICS_FORMULAS_F64_H

#include "lowering/numerics/formulas.h"

typedef MlirValue real_t;  // An f64, or a vector of them.

typedef struct {
  ir_builder_t *b;
  MlirType type;   // Of every real_t.
  bool is_single;  // The arguments were f32, and the result will be rounded to it.
} math_t;

static inline math_t math_for(ir_builder_t *b, MlirValue argument) {
  MlirType type = ir_type(argument);
  return (math_t){b, ir_with_element(type, mlirF64TypeGet(b->context)), ir_bits(type) == 32};
}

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
// x 2^whole. For an f32 result, 2^whole must be a normal f64.
real_t f64_scaled(math_t *m, real_t x, real_t whole);

real_t f64_exp(math_t *m, real_t x);
real_t f64_exp2(math_t *m, real_t x);
real_t f64_log(math_t *m, real_t x);
// sin(x + quarters pi/2). From 2^48 on, three doubles of pi no longer give the angle, so it is NaN.
real_t f64_turned_sin(math_t *m, real_t x, int quarters);

#endif
