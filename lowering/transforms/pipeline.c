#include "lowering/transforms/passes.h"

// Canonicalisation removes dead ops first. Otherwise CSE could replace an op in a guard's fallback
// with a dead twin outside the guard, which would then always run.
const pipeline_step_t clean_up_pipeline[] = {
    {&pass_canonicalize, .is_optimisation = true},
    {&pass_cse, .is_optimisation = true},
    {0},
};

const pipeline_step_t common_pipeline[] = {
    {&pass_expand_descriptors},
    {.list = clean_up_pipeline},
    {&pass_close_inductions, .is_optimisation = true},
    {&pass_lower_descriptors},
    {.list = clean_up_pipeline},
    {&pass_raise_pointers, .is_optimisation = true},
    {&pass_fold_views, .is_optimisation = true},
    {&pass_fold_accumulators, .is_optimisation = true},
    {&pass_fold_powers, .is_optimisation = true},
    {.list = clean_up_pipeline},
    {&pass_prove_bounds, .is_optimisation = true},
    {&pass_hoist_scalars, .is_optimisation = true},
    {.list = clean_up_pipeline},
    {&pass_split_loops, .is_optimisation = true},
    {&pass_canonicalize},
    {&pass_cse, .stage = "tile"},
    {0},
};
