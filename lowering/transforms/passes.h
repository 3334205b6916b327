// The passes between structured td and the middle layer that every target starts from.
#ifndef TDKIT_LOWERING_TRANSFORMS_PASSES_H
#define TDKIT_LOWERING_TRANSFORMS_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_batch_trips, pass_check_accesses, pass_close_inductions,
    pass_count_trips, pass_expand_descriptors, pass_find_runs, pass_fold_accumulators,
    pass_fold_powers, pass_fold_views, pass_hoist_limits, pass_hoist_scalars,
    pass_lower_descriptors, pass_prove_bounds, pass_raise_pointers, pass_simplify_peaks,
    pass_sink_guards, pass_split_guards, pass_split_loops, pass_unsign_divisions;

extern const pipeline_step_t common_pipeline[], clean_up_pipeline[];

#endif
