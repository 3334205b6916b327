// What a tile of indices or flags does within each aligned run of `width` elements along an axis.
// `i < n` cuts no such run if both the first `i` and `n` are multiples of `width`, a power of two.
#ifndef TDKIT_LOWERING_ANALYSIS_ALIGNED_RUNS_H
#define TDKIT_LOWERING_ANALYSIS_ALIGNED_RUNS_H

#include "lowering/analysis/range.h"

// Whether all the elements of each run are proved equal.
bool aligned_runs_are_level(ranges_t *ranges, MlirValue tile, int axis, int64_t width);

#endif
