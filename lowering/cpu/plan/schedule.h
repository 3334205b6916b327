// The schedule: marks by which the first CPU passes tell td-cpu-bufferize how to compute each tile.
// Without any, each tile is stored and vectors run along its last axis. They can change the order
// in which a reduction adds, and so its rounding, but nothing else about a result.
#ifndef TDKIT_LOWERING_CPU_PLAN_SCHEDULE_H
#define TDKIT_LOWERING_CPU_PLAN_SCHEDULE_H

#include "dialect/ir_build.h"
#include "lowering/analysis/dot.h"
#include "lowering/cpu/storage.h"

// Whether `op` makes a tile that has no storage: a view, a range, a uniform constant or fused.
bool cpu_is_fused(MlirOperation op);
bool cpu_is_stored(MlirValue value);

// The axis along which a stored tile is contiguous.
int cpu_lane_axis(MlirValue tile);
void cpu_set_lane_axis(arena_t *arena, MlirValue result, int axis);
void cpu_set_across(MlirOperation op, bool is_across);

int cpu_packed_axis(MlirValue tile);  // NO_AXIS if it has none.

// The axis along which a tile.read or tile.write moves vectors.
int cpu_access_lane_axis(MlirOperation access);

// The axis of an operand along which `op` takes vectors of it; NO_AXIS if it takes single elements
// or does not mind.
int cpu_operand_lane_axis(MlirOperation op, int operand);

// The value that receives an operand of a loop or of a terminator: a loop's argument, or the
// result of a branch or of panels. Null for other operands.
MlirValue cpu_receiver(MlirOperation op, int operand);

// A tile.copy of `tile` with vectors along `lane_axis`, placed just after `tile` is made.
MlirValue cpu_copy_of(arena_t *arena, MlirValue tile, int lane_axis);

MlirValue cpu_live_part(ir_builder_t *b, MlirValue tile, int axis, MlirValue end);  // A tile.live.

#endif
