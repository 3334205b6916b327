// Makes an op on narrow floats compute in f32, in place: conversions go before and after it.
#ifndef TDKIT_LOWERING_COMMON_IN_F32_H
#define TDKIT_LOWERING_COMMON_IN_F32_H

#include "dialect/ir_build.h"

// Whether `op` does elementwise arithmetic, and does not just choose floats or change their format.
bool in_f32_is_arithmetic(MlirOperation op);

// All of these leave alone what is not a narrow float.

void in_f32(arena_t *arena, MlirOperation op);  // The operands and the result.

// The accumulator and the result of a dot. Returns the type that it now sums in.
MlirType in_f32_sum(arena_t *arena, MlirOperation dot);

// For a reduction or a scan of one tensor whose combiner is the one op `step`. It is then rounded
// only at the end.
void in_f32_fold(arena_t *arena, MlirOperation fold, MlirOperation step);

#endif
