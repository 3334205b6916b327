// The legaliser that all targets share. It decides where a kernel rounds, so that targets differ
// only where their hardware does, and refuses the types and ops that a target lacks.
//
// Arithmetic that the hardware lacks for a narrow float (f16, bf16 or fp8) is done in f32:
//
//   %z = arith.addf %x, %y : bf16    =>    %wide_x = arith.extf %x : bf16 to f32
//                                          %wide_y = arith.extf %y : bf16 to f32
//                                          %wide_z = arith.addf %wide_x, %wide_y : f32
//                                          %z = arith.truncf %wide_z : f32 to bf16
//
// On every target, dots, reductions and scans of narrow floats accumulate in f32 and round once, at
// the end. 256 + 1 is 256 in bf16, so a sum of ones that rounded at each step would stall there.
//
// A product whose only user is a sum may be contracted with it into a fused multiply-add:
//
//   %p = arith.mulf %x, %y           =>    %p = arith.mulf %x, %y fastmath<contract>
//   %s = arith.addf %p, %z                 %s = arith.addf %p, %z fastmath<contract>
#ifndef TDKIT_LOWERING_NUMERICS_LEGALIZE_H
#define TDKIT_LOWERING_NUMERICS_LEGALIZE_H

#include "lowering/pass.h"

// What a target's hardware can do with numbers. A set of widths is their OR, such as 8 | 64.
typedef struct {
  const char *target;          // Its name in messages.
  int missing_floats;          // The widths of the floats that it cannot even hold.
  bool has_16_bit_arithmetic;  // f16 and bf16 need f32 only for math functions.
  bool has_only_f32;  // Even a maximum along an axis, or a conversion from an integer, needs f32.
  bool has_fma;
  bool has_fma_to_f16;  // So a product may also be contracted with its conversion to f16.
  bool can_print;

  // Whether a dot can take factors of these types as they are. If not, 8-bit floats get f16, and
  // failing that both get the type of the sum. NULL if a later pass of the target converts them.
  bool (*has_dot)(pass_t *pass, MlirType left, MlirType right, MlirType sum);
  bool has_only_i8_integer_dots;

  int missing_atomic_ints, missing_atomic_floats;  // Sets of widths.
  bool atomics_only_add;                           // Nor do they return the old value.
} number_rules_t;

// Returns false after pass_error.
bool legalize_numbers(pass_t *pass, MlirOperation function, const number_rules_t *rules);

#endif
