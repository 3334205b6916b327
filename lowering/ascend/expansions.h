// Arithmetic that the Ascend cores lack, rewritten in ops that they have.
#ifndef TDKIT_LOWERING_ASCEND_EXPANSIONS_H
#define TDKIT_LOWERING_ASCEND_EXPANSIONS_H

#include "dialect/ir_build.h"

// Builds what can stand for the results of `op`; none if it is to stay.
typedef ir_values_t (*rewrite_t)(ir_builder_t *b, MlirOperation op);

typedef struct {
  ir_values_t results;
  ir_ops_t ops;  // All that were built, in program order, with the ops nested in them.
} rewritten_t;

// Builds before `op`, whose ascend.strips mark the new ops get. It leaves `op` and its uses alone.
rewritten_t ascend_rewrite(arena_t *arena, MlirOperation op, rewrite_t rewrite);

// `value` as a list, which is empty if it is null.
ir_values_t ascend_one_result(arena_t *arena, MlirValue value);

// A rewrite_t for math functions, conversions of 8-bit floats, wide products, and the comparisons
// and selects that the vector unit lacks. What it builds may need it again.
ir_values_t ascend_expansion(ir_builder_t *b, MlirOperation op);

// Whether `op` is a math function that is left to an instruction.
bool ascend_has_function(MlirOperation op);

// Rewrites maxnumf and minnumf, which ignore a NaN operand, as a comparison and a select. The
// hardware's maximum and minimum return the NaN. Seeing all at once, this proves more of their
// operands not to be NaN than ascend_expansion can.
void ascend_expand_min_max(arena_t *arena, MlirOperation function);

#endif
