// Software pipelining of scf.for loops. A target chooses the stages; this does the bookkeeping.
#ifndef TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H
#define TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H

#include "lowering/pass.h"

// Replaces `loop`, unless all its ops are in stage 0. Returns false after pass_error.
bool pipeline_loop(pass_t *pass, MlirOperation loop);

extern const pass_info_t pass_pipeline_loops;

#endif
