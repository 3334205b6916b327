// The parts of an scf.for, and moving computations out of one.
#ifndef TDKIT_LOWERING_ANALYSIS_LOOP_H
#define TDKIT_LOWERING_ANALYSIS_LOOP_H

#include "dialect/ir_build.h"

static inline MlirValue loop_index(MlirOperation loop) { return ir_argument(ir_body(loop, 0), 0); }

// Carried value number `position`: its initial value, its block argument, and what the body yields.
static inline MlirValue loop_initial(MlirOperation loop, int position) {
  return ir_operand(loop, LOOP_FIRST_INITIAL + position);
}
static inline MlirValue loop_carried(MlirOperation loop, int position) {
  return ir_argument(ir_body(loop, 0), 1 + position);
}
static inline MlirValue loop_next(MlirOperation loop, int position) {
  return ir_operand(ir_terminator(loop, 0), position);
}

// Whether `op` is an scf.for that counts with a signed i32 or i64, the kind we reason about.
bool loop_is_counted(MlirOperation op);

// How often the body runs: an unsigned number, as wide as the index. A step of 0 counts as 1.
MlirValue loop_trip_count(ir_builder_t *b, MlirOperation loop);

// Rewrites each scf.for in `owner` to step by 1, if index + step could overflow after the last
// iteration. Whatever lowers the loop may then simply add the step to the index.
void loop_prevent_wrapping(arena_t *arena, MlirOperation owner);

// Whether `value` is defined outside `loop`, or could be hoisted: it is cheap arithmetic that is
// the same in every iteration, and safe to run even if the loop has no iterations.
bool loop_is_invariant(MlirOperation loop, MlirValue value);

// Moves the computation of an invariant `value` in front of `loop`.
void loop_hoist(arena_t *arena, MlirOperation loop, MlirValue value);

// Hoists every invariant scalar. Tensors stay, since outside they would tie up storage.
void loop_hoist_scalars(arena_t *arena, MlirOperation loop);

#endif
