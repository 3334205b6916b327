// Emits an elementwise op on registers, which are scalars or vectors, for the targets that use
// LLVM. A register holds a pointer as an i64, and a float that LLVM cannot handle as an integer.
#ifndef TDKIT_LOWERING_NUMERICS_ELEMENTWISE_H
#define TDKIT_LOWERING_NUMERICS_ELEMENTWISE_H

#include "dialect/ir_build.h"

typedef struct {
  ir_builder_t *b;
  int narrowest_float;  // In bits. Narrower floats are held as integers.
  // The target's own conversion from f32 to a 16-bit float, to nearest even, or back. Where it
  // returns null, integer arithmetic does the job.
  MlirValue (*convert_16_bits)(void *target, MlirValue x, MlirType from, MlirType to);
  void *target;
} elementwise_t;

// What `op` gives for `operands`, which are registers that all have the same number of lanes.
ir_values_t elementwise_emit(const elementwise_t *e, MlirOperation op, ir_values_t operands);

// Converts the register `x` between any two float types, rounding once.
MlirValue elementwise_convert(const elementwise_t *e, MlirValue x, MlirType from, MlirType to,
                              bool toward_zero);

#endif
