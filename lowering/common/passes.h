// The passes between structured td and the middle layer that every target starts from.
#ifndef TDKIT_LOWERING_COMMON_PASSES_H
#define TDKIT_LOWERING_COMMON_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_expand_descriptors, pass_lower_descriptors;

extern const pipeline_step_t common_pipeline[];

#endif
