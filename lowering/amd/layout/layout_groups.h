// Which tensors of a function share a layout, and which layout that is.
#ifndef TDKIT_LOWERING_AMD_LAYOUT_LAYOUT_GROUPS_H
#define TDKIT_LOWERING_AMD_LAYOUT_LAYOUT_GROUPS_H

#include "lowering/amd/layout/good_layouts.h"

typedef struct amd_groups amd_groups_t;

// Groups the tensors that meet element by element or through control flow, and gives each group a
// layout: first those of dots, then those of memory accesses, each spreading to its neighbours.
amd_groups_t *amd_choose_layouts(arena_t *arena, const amd_config_t *config,
                                 MlirOperation function);

// Whether `value` is a tensor made from scalars and indices alone. It is in no group, since any
// thread can compute any part of it.
bool amd_is_computable(const amd_groups_t *groups, MlirValue value);

const amd_layout_t *amd_group_layout(amd_groups_t *groups, MlirValue value);

// The layout that the group which takes operand `index` of `op` has; NULL if no group takes it.
const amd_layout_t *amd_taker_layout(amd_groups_t *groups, MlirOperation op, int index);

// The instruction for `dot`, or NULL, and the layouts in which it takes its operands.
const amd_mfma_t *amd_plan_dot(amd_groups_t *groups, MlirOperation dot,
                               amd_layout_t out_operands[2]);

// The layout that suits `access` best; for a null op, a tensor of `type` in row-major order.
amd_layout_t amd_access_layout(const amd_config_t *config, MlirType type, MlirOperation access);

#endif
