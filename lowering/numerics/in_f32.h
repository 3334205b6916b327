// Makes an op on narrow floats compute in f32, in place: conversions go before and after it.
#ifndef TDKIT_LOWERING_NUMERICS_IN_F32_H
#define TDKIT_LOWERING_NUMERICS_IN_F32_H

#include "dialect/ir_build.h"

// Whether `op` does elementwise arithmetic, and does not just choose floats or change their format.
bool in_f32_is_arithmetic(MlirOperation op);

// All of these leave alone what is not a narrow float.

void in_f32(arena_t *arena, MlirOperation op);  // The operands and the result.

// The accumulator and the result of a dot. Returns the type that it now sums in.
MlirType in_f32_sum(arena_t *arena, MlirOperation dot);

// For a reduction or a scan. Its combiner then rounds only where it converts, and its results are
// rounded at the end.
void in_f32_fold(arena_t *arena, MlirOperation fold);

// The same for all those in `function` whose combiner rounds to a narrow float. A target that takes
// the terms one after another needs this: 256 + 1 is 256 in bf16, so a sum of ones would stall.
void in_f32_rounding_folds(arena_t *arena, MlirOperation function);

#endif
