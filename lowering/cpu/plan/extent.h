// Builds a run-time extent of an axis: the largest of some bounds that a search comes across.
#ifndef TDKIT_LOWERING_CPU_PLAN_EXTENT_H
#define TDKIT_LOWERING_CPU_PLAN_EXTENT_H

#include "lowering/cpu/plan/lookahead.h"

typedef struct {
  lookahead_t ahead;
  int64_t size;
  ir_values_t bounds;
} extent_t;

// An extent of an axis of `size`, to be computed at `b` from what is known before `place`.
extent_t extent_before(ir_builder_t *b, MlirOperation place, int64_t size);

// These return false if the extent would be the whole axis, or cannot be computed there.
bool extent_cover(extent_t *extent, MlirValue bound);
// Covers the whole axis whenever the fallback of `guard` runs.
bool extent_cover_fallback(extent_t *extent, MlirOperation guard);

// An i64 from 0 to the size: the extent rounded up to `multiple`, a power of two, plus `slack`.
MlirValue extent_value(extent_t *extent, int64_t multiple, int64_t slack);

// Notes that a search has reached an axis of a tile, and says whether it had before.
bool extent_was_visited(map_t *visited, MlirValue tile, int axis);

#endif
