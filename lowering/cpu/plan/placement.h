// Finds tiles that can be computed straight into the buffer of the loop or branch that they are
// handed to, which saves a copy. It looks at the schedule, before there are buffers.
#ifndef TDKIT_LOWERING_CPU_PLAN_PLACEMENT_H
#define TDKIT_LOWERING_CPU_PLAN_PLACEMENT_H

#include "dialect/ir.h"

// Whether an operand of a terminator can be computed in the buffer of the value that receives it.
// In a loop that buffer still holds the previous iteration's tile, so nothing may read that later.
bool placement_can_yield_in_place(arena_t *arena, MlirOperation terminator, int operand);

// Whether an scf.for can carry its result `index` in the buffer of the initial value.
bool placement_can_keep_initial(MlirOperation loop, int index);

// Whether the copies at the end of a loop's body could overwrite something that this operand of
// its scf.yield is still to be computed from, as in (a, b) = (b, a).
bool placement_needs_temporary(MlirOperation terminator, int operand);

#endif
