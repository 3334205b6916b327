// The steps of td-ascend-split-rows, for one size of strip, and of td-ascend-loop-strips.
#ifndef TDKIT_LOWERING_ASCEND_STRIPS_STRIPS_H
#define TDKIT_LOWERING_ASCEND_STRIPS_STRIPS_H

#include "lowering/analysis/axis_classes.h"

// Narrower elements count as 2 bytes, since UB pads or widens them.
static inline int64_t ascend_tensor_bytes(MlirValue tensor) {
  return ir_element_count(ir_type(tensor)) * max64(ir_bits(ir_type(tensor)) / 8, 2);
}

typedef struct {
  int64_t strip_bytes;
  bool cuts_folds;    // An axis that is reduced or scanned may be cut, where no other will do.
  int busy_halvings;  // Of `strip_bytes`, in the stages that compute many large tensors.
} cut_t;

// Shrinks tensors to strips of about `strip_bytes`, and marks the ops that run once for each.
void ascend_cut_strips(arena_t *arena, MlirOperation function, cut_t cut);

// A hash of how that would cut each tensor. It is 0 if none would need a loop over strips.
uint64_t ascend_hash_cut(arena_t *arena, MlirOperation function, cut_t cut);

// Gives each stage the strips that suit it, in place of those in `classes`, and updates it. Returns
// the tile.restrip ops that it has put between them, also those that change nothing.
ir_ops_t ascend_fit_stages(axis_classes_t *classes, MlirOperation function, int64_t cores,
                           cut_t cut);

// The bytes of the largest tensor, counted as those of a strip are.
int64_t ascend_largest_tensor(arena_t *arena, MlirOperation function);

// Gives each store that is not cut to one core, and makes stores wait for the loads of other cores
// and strips that they may overwrite. Without `may_hold_tiles`, it leaves out the waits for which a
// tile would have to be whole in UB. Returns whether there is such a wait.
bool ascend_order_strips(arena_t *arena, MlirOperation function, bool may_hold_tiles);

// Brings equally marked ops together, as far as waits and signals allow.
void ascend_group_strips(arena_t *arena, MlirOperation function);

// carry_folds.c

// Whether the reduction or scan can be computed in strips of its own axis.
bool ascend_can_carry(MlirOperation fold);
// Replaces such a `fold` of one strip with that of all strips.
void ascend_carry_fold(arena_t *arena, MlirOperation fold);
// Whether `op` takes the total of a reduction, once all strips have added to it.
bool ascend_ends_pass(MlirOperation op);
// Sorts consecutive `ops`, which have no effect on memory, into few passes over the strips.
void ascend_order_passes(arena_t *arena, ir_ops_t ops);

// spill_strips.c

// Gives all `strips` of `buffer` room in the workspace. `loops` are those over strips, in order.
void ascend_spill(arena_t *arena, MlirOperation function, MlirValue buffer, ir_ops_t loops,
                  int64_t strips);

#endif
