// Finds how much of a tile can reach memory.
#ifndef TDKIT_LOWERING_CPU_PLAN_USED_EXTENT_H
#define TDKIT_LOWERING_CPU_PLAN_USED_EXTENT_H

#include "dialect/ir_build.h"

// An i64, built at `b`, from which on the slices of `tile` along `axis` affect nothing: they flow
// only into writes whose upper bounds drop them. The size of the axis if that is not proved.
MlirValue cpu_used_extent(ir_builder_t *b, MlirValue tile, int axis);

#endif
