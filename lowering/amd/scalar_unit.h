// The scalar unit cannot order 64-bit integers, so LLVM sends each such comparison to the vector
// unit, with moves for its operands, even if all lanes agree. Bounds and guards are full of them.
#ifndef TDKIT_LOWERING_AMD_SCALAR_UNIT_H
#define TDKIT_LOWERING_AMD_SCALAR_UNIT_H

#include <llvm-c/Types.h>

#include "base/arena.h"

// Rewrites the comparisons, minima, maxima and absolute values of i64 that are the same in all
// lanes, to compare 32 bits at a time. It must follow LLVM's optimiser, which would undo it.
void amd_keep_comparisons_scalar(arena_t *arena, LLVMModuleRef module);

#endif
