// Software pipelining of scf.for loops. A target chooses the stages; this does the bookkeeping.
#ifndef TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H
#define TDKIT_LOWERING_TRANSFORMS_PIPELINE_LOOPS_H

#include "lowering/pass.h"

// On an op directly in a loop's body: how many iterations it lags behind stage 0. Absent is 0.
#define PIPELINE_STAGE "td.stage"

// On the loop: run the first steps before the loop, so that the last stage needs no guard, and
// guard the others op by op. Otherwise nothing is copied, and each stage is one scf.if.
#define PIPELINE_PEEL "td.peel"

// Replaces `loop`, unless all its ops are in stage 0. Returns false after pass_error.
bool pipeline_loop(pass_t *pass, MlirOperation loop);

extern const pass_info_t pass_pipeline_loops;

#endif
