// Backward slices: the part of a function that some of its ops depend on.
#ifndef TDKIT_LOWERING_ANALYSIS_SLICE_H
#define TDKIT_LOWERING_ANALYSIS_SLICE_H

#include "dialect/ir_build.h"

// The ops of `function` that `roots` need, themselves included, in program order.
ir_ops_t slice_of(arena_t *arena, MlirOperation function, ir_ops_t roots);

// Deletes from `function` all ops and carried values that `roots` do not need. Every op is made
// anew, so no handle survives.
void slice_keep_only(arena_t *arena, MlirOperation function, ir_ops_t roots);

#endif
