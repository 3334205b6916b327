// The passes of the AMD target, in pipeline order, and the marks that they leave for each other.
#ifndef TDKIT_LOWERING_AMD_PASSES_H
#define TDKIT_LOWERING_AMD_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_amd_legalize, pass_amd_expand_math, pass_amd_order_programs,
    pass_amd_plan_accesses, pass_amd_prefetch, pass_amd_assign_layouts, pass_amd_place_prefetches,
    pass_amd_allocate_shared, pass_amd_insert_barriers, pass_amd_distribute;

extern const target_t amd_target;

// On tile.read and tile.write.
#define AMD_WIDTH "amd.width"            // Neighbours that are all real or all padding.
#define AMD_RANGE_AXIS "amd.range_axis"  // The hardware checks this axis's upper bound.
#define AMD_BY_POINTER "amd.by_pointer"  // No buffer instruction can do it.

#define AMD_MFMA "amd.mfma"  // On td.dot: the instruction's size. Absent for plain arithmetic.

// On an op: where its LDS buffer starts. On the function: the bytes that all of them need.
#define AMD_SHARED "amd.shared"

// On the module: [location, message] for each check that the kernel can fail.
#define AMD_CHECKS "amd.checks"

#endif
