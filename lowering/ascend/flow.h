// How values travel through scf.for, scf.while and scf.if, and edits that respect it.
#ifndef TDKIT_LOWERING_ASCEND_FLOW_H
#define TDKIT_LOWERING_ASCEND_FLOW_H

#include "dialect/ir_build.h"

static inline bool flow_is_loop(MlirOperation op) { return IR_IS_ANY(op, "scf.for", "scf.while"); }
static inline bool flow_is_control(MlirOperation op) {
  return flow_is_loop(op) || ir_is(op, "scf.if");
}

// A loop's carried argument and the result that ends it are one variable. This names it by the
// result; any other value names itself.
MlirValue flow_variable(MlirValue value);

// The variable that an operand of a control op or of its terminator is assigned to, if any.
MlirValue flow_destination(MlirOperation op, int operand);

// The values assigned to `value`; none unless it is such a variable.
ir_values_t flow_sources(arena_t *arena, MlirValue value);

// The operands of `op`, and the outer values that its regions use.
ir_values_t flow_inputs(arena_t *arena, MlirOperation op);

// Whether `op` or an op nested in it passes `test`.
bool flow_contains(arena_t *arena, MlirOperation op, bool (*test)(MlirOperation));

// The bodies of `function` and of the control ops in it, outermost first.
typedef VEC(MlirBlock) flow_blocks_t;
flow_blocks_t flow_blocks(arena_t *arena, MlirOperation function);

// The non-empty runs of ops between the fences of `block`. Its terminator is a fence.
typedef VEC(ir_ops_t) flow_segments_t;
flow_segments_t flow_segments(arena_t *arena, MlirBlock block,
                              bool (*is_fence)(arena_t *, MlirOperation));

// Puts the consecutive `ops` in the order of their keys, keeping that of equals.
void flow_sort(ir_ops_t ops, int64_t (*key)(MlirOperation));

// Whether `op` itself does more than compute its results.
bool flow_has_effect(MlirOperation op);
ir_ops_t flow_effects(arena_t *arena, MlirOperation function);

// The ops of `function` that `roots` need, themselves included, in program order.
ir_ops_t flow_slice(arena_t *arena, MlirOperation function, ir_ops_t roots);

// Deletes from `function` all ops and carried values that `roots` do not need. Every op is made
// anew, so no handle survives.
void flow_prune(arena_t *arena, MlirOperation function, ir_ops_t roots);

#endif
