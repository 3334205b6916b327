// The passes from func, scf, arith, math and vector to the llvm dialect. Ops that are already
// in the llvm dialect may be mixed in.
#ifndef TDKIT_LOWERING_LLVM_TO_LLVM_H
#define TDKIT_LOWERING_LLVM_TO_LLVM_H

#include "lowering/target.h"

extern const pipeline_step_t to_llvm_pipeline[];
extern const pass_info_t pass_avoid_poison, pass_limit_hoisting, pass_make_branches;

// On a loop: an #llvm.loop_annotation.
#define LLVM_LOOP_HINTS "loop_annotation"

#endif
