// Floats narrower than f32, converted with integer arithmetic on their bits: for hardware that has
// no such conversion, where LLVM would call a library. Scalars and vectors work alike.
#ifndef TDKIT_LOWERING_NUMERICS_NARROW_FLOATS_H
#define TDKIT_LOWERING_NUMERICS_NARROW_FLOATS_H

#include "dialect/ir_build.h"

// Whether the element is f16, bf16 or an 8-bit float.
static inline bool narrow_is(MlirType type) { return ir_is_float(type) && ir_bits(type) < 32; }
static inline bool narrow_is_fp8(MlirType type) { return ir_is_float(type) && ir_bits(type) == 8; }

// Whether it is one of MI300's formats. They have no infinity, and the code of -0 is their NaN.
static inline bool narrow_is_fnuz(MlirType type) {
  return mlirTypeIsAFloat8E4M3FNUZ(ir_element(type)) || mlirTypeIsAFloat8E5M2FNUZ(ir_element(type));
}

// The bits of a float attribute of any width.
int64_t narrow_constant_bits(MlirAttribute constant);

// From the integer that holds a `format` to f32. Exact.
MlirValue narrow_decode(ir_builder_t *b, MlirValue bits, MlirType format);

// From f32 or f64 to the integer that holds a `format`, rounding once: to nearest even, or toward
// zero. As in Triton, the 8-bit formats saturate, but MI300's turn an infinity into NaN.
MlirValue narrow_encode(ir_builder_t *b, MlirValue wide, MlirType format, bool toward_zero);

// Makes the integer `x` exact in f32 without changing the bf16 nearest to it.
MlirValue narrow_round_to_odd(ir_builder_t *b, MlirValue x, bool is_signed);

// From f64 to f32, toward zero.
MlirValue narrow_f64_toward_zero(ir_builder_t *b, MlirValue wide);

// Whether an arith.truncf asks for rounding toward zero.
static inline bool narrow_rounds_toward_zero(MlirOperation truncf) {
  enum { TOWARD_ZERO = 3 };
  return ir_int_attr(truncf, "roundingmode", 0) == TOWARD_ZERO;
}

#endif
