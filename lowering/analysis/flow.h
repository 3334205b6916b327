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

// A loop's carried argument and the result that ends it are one variable. This names it by the
// result; any other value names itself.
MlirValue flow_variable(MlirValue value);

// The variable that an operand of a control op or of its terminator is assigned to, if any.
MlirValue flow_destination(MlirOperation op, int operand);

// The values assigned to `value`; none unless it is such a variable.
ir_values_t flow_sources(arena_t *arena, MlirValue value);

// The outermost loop around `user` that `value` is made outside of; null if there is none.
MlirOperation flow_reusing_loop(MlirValue value, MlirOperation user);

// The operands of `op`, and the outer values that its regions use.
ir_values_t flow_inputs(arena_t *arena, MlirOperation op);

// Whether `op` or an op nested in it passes `test`.
bool flow_contains(arena_t *arena, MlirOperation op, bool (*test)(MlirOperation));

#endif
