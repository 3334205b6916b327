// Makes an op on narrow floats compute in f32, in place: conversions go before and after it.
#ifndef TDKIT_LOWERING_COMMON_IN_F32_H
#define TDKIT_LOWERING_COMMON_IN_F32_H

#include "dialect/ir_build.h"

// These leave alone what is not a narrow float.
void in_f32_operand(arena_t *arena, MlirOperation op, int operand);
void in_f32_operands(arena_t *arena, MlirOperation op);
void in_f32_result(arena_t *arena, MlirOperation op);
void in_f32(arena_t *arena, MlirOperation op);  // The operands and the result.

// For a reduction or a scan of one tensor whose combiner is the one op `step`. It is then rounded
// only at the end.
void in_f32_fold(arena_t *arena, MlirOperation fold, MlirOperation step);

#endif
