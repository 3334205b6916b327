// The schedule: attributes by which the CPU passes tell td-cpu-vectorize how to compute each tile.
// They never change a result. Without any, each tile is stored and vectors run along its last axis.
#ifndef TDKIT_LOWERING_CPU_SCHEDULE_H
#define TDKIT_LOWERING_CPU_SCHEDULE_H

#include "dialect/ir_build.h"
#include "lowering/common/axes.h"
#include "lowering/common/dot.h"

#define CPU_FUSED "cpu.fused"    // An elementwise op is computed wherever it is used.
#define CPU_LANES "cpu.lanes"    // For each result, the axis that vectors run along.
#define CPU_ACROSS "cpu.across"  // Whether a reduction's vectors run along the reduced axis.
#define CPU_PAIRS "cpu.pairs"    // Neighbours along this axis share 32 bits of a lane.
#define CPU_PANEL_AXIS "cpu.panel_axis"  // The axis that the enclosing tile.panels slices.

// Whether `op` makes a tile that has no storage: a view, a range, a uniform constant or fused.
bool cpu_is_fused(MlirOperation op);
bool cpu_is_stored(MlirValue value);

// The last axis that is longer than 1, or else the last.
int cpu_default_lane_axis(MlirType type);

// The axis along which a stored tile is contiguous.
int cpu_lane_axis(MlirValue tile);
void cpu_set_lane_axis(arena_t *arena, MlirValue result, int axis);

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

#endif
