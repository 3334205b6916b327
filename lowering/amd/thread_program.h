// What the passes on a thread's program share with the emitter that writes it.
#ifndef TDKIT_LOWERING_AMD_THREAD_PROGRAM_H
#define TDKIT_LOWERING_AMD_THREAD_PROGRAM_H

#include "lowering/amd/chip.h"

bool amd_is_mfma(MlirOperation op);
bool amd_is_loop_with_mfma(arena_t *arena, MlirOperation op);

// No instruction, but LLVM must take it for one that has these `constraints` and some effect.
// `result` may be IR_NO_TYPE.
MlirValue amd_empty_assembly(ir_builder_t *b, const char *constraints, ir_values_t operands,
                             MlirType result);

#endif
