// The passes of the AMD target, in pipeline order.
#ifndef TDKIT_LOWERING_AMD_PASSES_H
#define TDKIT_LOWERING_AMD_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_amd_legalize, pass_amd_expand_math, pass_amd_order_programs,
    pass_amd_plan_accesses, pass_amd_prefetch, pass_amd_check_spans, pass_amd_widen_gathers,
    pass_amd_assign_layouts, pass_amd_schedule, pass_amd_skip_unit_scales, pass_amd_allocate_shared,
    pass_amd_insert_barriers, pass_amd_check_size, pass_amd_distribute, pass_amd_retire_waves,
    pass_amd_share_reciprocals, pass_amd_pair_floats, pass_amd_cut_long_code;

#endif
