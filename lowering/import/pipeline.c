#include "lowering/import/passes.h"

const pipeline_step_t import_pipeline[] = {
    {&pass_structure},
    {&pass_inline},
    {&pass_check_language},
    {&pass_import},
    {&pass_check_size},
    {&pass_flatten_scalar_regions},
    {&pass_canonicalize, .is_optimisation = true},
    {&pass_cse, .is_optimisation = true},
    {0},
};

const option_info_t import_options[] = {
    {"block-pointers", "What block pointers become: descriptors (the default) or masked"},
    {0},
};
