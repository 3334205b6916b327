// The order of ops within blocks, and the ops whose effects pin it.
#ifndef TDKIT_LOWERING_ASCEND_ORDER_H
#define TDKIT_LOWERING_ASCEND_ORDER_H

#include "lowering/analysis/flow.h"

// The segments of all blocks of `function`, outer blocks first. A segment is a longest run of ops
// with no fence in it, and so may be reordered. Terminators count as fences.
typedef VEC(ir_ops_t) order_segments_t;
order_segments_t order_segments(arena_t *arena, MlirOperation function,
                                bool (*is_fence)(arena_t *, MlirOperation));

// Puts the consecutive `ops` in the order of their keys, keeping that of equals.
void order_sort(ir_ops_t ops, int64_t (*key)(MlirOperation));

// Whether `op` does more than compute its results, not counting the ops nested in it.
bool order_has_effect(MlirOperation op);

// The ops in `function` that pass `test`, in program order.
ir_ops_t order_filter(arena_t *arena, MlirOperation function, bool (*test)(MlirOperation));

// Whether elementwise ops alone lead from `read` to `value`.
bool order_follows_elementwise(arena_t *arena, MlirValue value, MlirOperation read);

// Deletes what no effect needs. Every op is made anew, so no handle survives.
void order_remove_dead(arena_t *arena, MlirOperation function);

#endif
