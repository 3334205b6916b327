// The passes that turn a module of Triton IR, or of td as people write it, into one structured
// td function.
#ifndef TDKIT_LOWERING_IMPORT_PASSES_H
#define TDKIT_LOWERING_IMPORT_PASSES_H

#include "lowering/target.h"

extern const pass_info_t pass_structure, pass_inline, pass_check_language, pass_check_size,
    pass_import, pass_flatten_scalar_regions;

extern const pipeline_step_t import_pipeline[];
extern const option_info_t import_options[];

#endif
