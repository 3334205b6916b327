// The steps of td-ascend-split-rows, for one size of strip.
#ifndef TDKIT_LOWERING_ASCEND_STRIPS_STRIPS_H
#define TDKIT_LOWERING_ASCEND_STRIPS_STRIPS_H

#include "dialect/ir.h"

// Shrinks tensors to strips of about `strip_bytes`, and marks the ops that run once for each.
void ascend_cut_strips(arena_t *arena, MlirOperation function, int64_t strip_bytes);

// The bytes of the largest tensor, counted as `strip_bytes` is.
int64_t ascend_largest_tensor(arena_t *arena, MlirOperation function);

// Gives each store that is not cut to one core, and makes stores wait for the loads of other cores
// and strips that they may overwrite. Without `may_hold_tiles`, it leaves out the waits for which a
// tile would have to be whole in UB.
void ascend_order_strips(arena_t *arena, MlirOperation function, bool may_hold_tiles);

// Brings equally marked ops together, as far as waits and signals allow.
void ascend_group_strips(arena_t *arena, MlirOperation function);

#endif
