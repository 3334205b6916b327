// The passes of the AMD target, in pipeline order, and the marks that they leave for each other.
#ifndef TDKIT_LOWERING_AMD_PASSES_H
#define TDKIT_LOWERING_AMD_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_amd_legalize, pass_amd_expand_math, pass_amd_order_programs,
    pass_amd_plan_accesses, pass_amd_prefetch, pass_amd_check_spans, pass_amd_assign_layouts,
    pass_amd_schedule, pass_amd_skip_unit_scales, pass_amd_allocate_shared,
    pass_amd_insert_barriers, pass_amd_check_size, pass_amd_distribute;

extern const target_t amd_target;

// On a tile.read or tile.write that buffer instructions can make.
#define AMD_WIDTH "amd.width"            // Neighbours that are all real or all padding.
#define AMD_AXIS "amd.axis"              // Along which they lie; absent if no axis is contiguous.
#define AMD_UNSURE "amd.unsure"          // Those two hold only if a test at run time says so.
#define AMD_RANGE_AXIS "amd.range_axis"  // The hardware checks this axis's upper bound.

#define AMD_EARLY "amd.early"  // On a tile.read for a later iteration: issue it where it stands.

#define AMD_OFTEN_ONE "amd.often_one"  // On arith.mulf: test the factors first.

#define AMD_MFMA "amd.mfma"  // On td.dot: the instruction's size. Absent for plain arithmetic.

// On an op: where its LDS buffer starts. On the function: the bytes that all of them need.
#define AMD_SHARED "amd.shared"

// On the module: [location, message] for each check that the kernel can fail.
#define AMD_CHECKS "amd.checks"

#endif
