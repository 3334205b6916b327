// The f32 functions that are built on the chip's transcendental instructions and its fast f64. The
// former are within 1 ulp in f32, but take and give no denormals. All take scalars or vectors.
#ifndef TDKIT_LOWERING_AMD_HARDWARE_MATH_H
#define TDKIT_LOWERING_AMD_HARDWARE_MATH_H

#include "dialect/ir_build.h"

// What `op` gives for its f32 operand; null if it is not such a function.
MlirValue amd_hardware_function(ir_builder_t *b, MlirOperation op);

// x / y for vectors of f32, correctly rounded.
MlirValue amd_divide_packed(ir_builder_t *b, MlirValue x, MlirValue y);

#endif
