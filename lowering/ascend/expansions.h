// Arithmetic that the vector unit lacks, spelt in what it has.
#ifndef TDKIT_LOWERING_ASCEND_EXPANSIONS_H
#define TDKIT_LOWERING_ASCEND_EXPANSIONS_H

#include "dialect/ir_build.h"

// Replaces `op`, if it is a function, a comparison, a choice or a wide product that needs it.
void ascend_expand(arena_t *arena, MlirOperation op);

// The hardware's maximum and minimum hand NaN on, where maxnumf and minnumf drop it.
void ascend_expand_best_numbers(arena_t *arena, MlirOperation function);

#endif
