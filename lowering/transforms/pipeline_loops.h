// Software pipelining of scf.for loops. A target chooses the stages; this does the bookkeeping.
#ifndef TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H
#define TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H

#include "lowering/pass.h"

// On an op directly in a loop's body: how many iterations it lags behind stage 0. Absent is 0.
#define PIPELINE_STAGE "td.stage"

// On the loop: peel a prologue, so that the last stage needs no guard, and predicate the other
// stages op by op. Without it there is no prologue, and each stage is one scf.if.
#define PIPELINE_PEEL "td.peel"

// Replaces `loop`, unless all its ops are in stage 0. Returns false after pass_error.
bool pipeline_loop(pass_t *pass, MlirOperation loop);

extern const pass_info_t pass_pipeline_loops;

#endif
