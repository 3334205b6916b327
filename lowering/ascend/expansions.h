// Arithmetic that the vector unit lacks, rewritten in ops that it has.
#ifndef TDKIT_LOWERING_ASCEND_EXPANSIONS_H
#define TDKIT_LOWERING_ASCEND_EXPANSIONS_H

#include "dialect/ir_build.h"

// Replaces `op` if it is a math function, a comparison, a select or a wide product that the vector
// unit lacks.
void ascend_expand(arena_t *arena, MlirOperation op);

// Rewrites maxnumf and minnumf, which ignore a NaN operand, as a comparison and a select. The
// hardware's maximum and minimum return the NaN.
void ascend_expand_min_max(arena_t *arena, MlirOperation function);

#endif
