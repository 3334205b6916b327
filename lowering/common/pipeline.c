#include "lowering/common/passes.h"

const pipeline_step_t common_pipeline[] = {
    {&pass_expand_descriptors},
    {&pass_lower_descriptors},
    {&pass_canonicalize},
    {&pass_cse, .stage = "tile"},
    {0},
};
