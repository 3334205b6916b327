// The Ascend target's passes, in the order in which they run.
#ifndef TDKIT_LOWERING_ASCEND_PASSES_H
#define TDKIT_LOWERING_ASCEND_PASSES_H

#include "lowering/analysis/allocate.h"
#include "lowering/target.h"

// On tensors, while the kernel is one sequential program.
extern const pass_info_t pass_ascend_assume_rows, pass_ascend_deal_programs,
    pass_ascend_batch_trips, pass_ascend_flatten_masks, pass_ascend_legalize,
    pass_ascend_split_dots, pass_ascend_assign_cores, pass_ascend_order_memory,
    pass_ascend_rematerialize, pass_ascend_cut_stages, pass_ascend_build_rings, pass_ascend_skew,
    pass_ascend_separate_cores;

// On the function of each kind of core.
extern const pass_info_t pass_ascend_split_rows, pass_ascend_flatten, pass_ascend_vectorize,
    pass_ascend_interleave, pass_ascend_bufferize, pass_ascend_coalesce, pass_ascend_loop_strips,
    pass_ascend_rotate, pass_ascend_place, pass_ascend_synchronize;

// The size and live range of the buffer that `op` defines.
allocation_t ascend_buffer_allocation(arena_t *arena, const timeline_t *timeline, MlirOperation op);

// How much of UB td-ascend-place would need for the buffers of `function`.
int64_t ascend_ub_bytes(arena_t *arena, MlirOperation function);

// Writes the lowered module as PTO-ISA C++17.
bool ascend_emit(pass_t *pass, MlirOperation module, const char *format, text_t *code,
                 artifact_t *artifact);

// A trial: runs the pipeline from td-ascend-split-rows up to td-ascend-place on `copy`, without a
// report, and returns how much of UB it needs. The copy is then ready for that pass.
int64_t ascend_trial_bytes(const pass_t *pass, MlirOperation copy);

// Makes the copies of td-ascend-rematerialize, and leaves the unused originals in place.
void ascend_copy_to_users(arena_t *arena, MlirOperation function);

#endif
