// Math functions of scalars, computed in f64. This chip does that as fast as f32, so plain Taylor
// series give f32 results to the last place.
#ifndef TDKIT_LOWERING_AMD_FORMULAS_H
#define TDKIT_LOWERING_AMD_FORMULAS_H

#include "dialect/ir_build.h"

// What the math dialect's function `name` gives for `operands`, which are f32 or f64. Null if there
// is no formula for it.
MlirValue amd_formula(ir_builder_t *b, const char *name, ir_values_t operands);

#endif
