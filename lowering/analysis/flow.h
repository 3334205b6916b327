// How values travel through scf.for, scf.while and scf.if.
#ifndef TDKIT_LOWERING_ANALYSIS_FLOW_H
#define TDKIT_LOWERING_ANALYSIS_FLOW_H

#include "dialect/ir_build.h"

static inline bool flow_is_loop(MlirOperation op) {
  return IR_IS_ANY(op, OP_SCF_FOR, OP_SCF_WHILE);
}
static inline bool flow_is_control(MlirOperation op) {
  return flow_is_loop(op) || ir_is(op, OP_SCF_IF);
}

// The op that has `value` as a result, or as an argument of one of its blocks.
MlirOperation flow_owner(MlirValue value);

// A loop's carried argument and the matching result count as one variable, which the result stands
// for. Returns that result for such an argument, and any other value unchanged.
MlirValue flow_variable(MlirValue value);

// The variable that an operand of a control op or of its terminator is assigned to, if any.
MlirValue flow_destination(MlirOperation op, int operand);

// The values that are assigned to the variable `value`: initial and yielded ones. Empty unless
// `value` belongs to a control op.
ir_values_t flow_sources(arena_t *arena, MlirValue value);

// The outermost loop that contains `user` but not the definition of `value`, and so uses the same
// value in every iteration. Null if there is none.
MlirOperation flow_reusing_loop(MlirValue value, MlirOperation user);

// The operands of `op`, and the outer values that its regions use.
ir_values_t flow_inputs(arena_t *arena, MlirOperation op);

// Whether `op` or an op nested in it passes `test`.
bool flow_contains(arena_t *arena, MlirOperation op, bool (*test)(MlirOperation));

#endif
