// The parts of an scf.for, and moving computations out of one.
#ifndef TDKIT_LOWERING_ANALYSIS_LOOP_H
#define TDKIT_LOWERING_ANALYSIS_LOOP_H

#include "dialect/ir_build.h"

static inline MlirValue loop_index(MlirOperation loop) { return ir_argument(ir_body(loop, 0), 0); }

// The value that becomes result `position`: before the loop, in a trip, and at the end of a trip.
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

// Makes each scf.for in `owner` count its trips, if its last step could pass the end of its type.
// Whatever lowers the loop may then simply add the step to the index.
void loop_prevent_wrapping(arena_t *arena, MlirOperation owner);

// Whether `value` is made outside `loop`, or could be: by index arithmetic that is the same in
// every iteration and safe to run when there is none.
bool loop_is_invariant(MlirOperation loop, MlirValue value);

// Moves the computation of an invariant `value` in front of `loop`.
void loop_hoist(arena_t *arena, MlirOperation loop, MlirValue value);

// Does so for every scalar in `loop`. Tensors stay, since outside they would tie up storage.
void loop_hoist_scalars(arena_t *arena, MlirOperation loop);

#endif
