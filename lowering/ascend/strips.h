// The two steps of td-ascend-split-rows, for one size of strip.
#ifndef TDKIT_LOWERING_ASCEND_STRIPS_H
#define TDKIT_LOWERING_ASCEND_STRIPS_H

#include "dialect/ir.h"

// Shrinks tensors to strips of about `strip_bytes`, and marks the ops that run once for each.
void ascend_cut_strips(arena_t *arena, MlirOperation function, int64_t strip_bytes);

// In bytes, counted as for `strip_bytes`.
int64_t ascend_largest_tensor(arena_t *arena, MlirOperation function);

// Brings equally marked ops together, as far as waits and signals allow.
void ascend_group_strips(arena_t *arena, MlirBlock block);

#endif
