// The few things that code generation needs and that LLVM, MLIR and LLD offer only in C++.
#ifndef TDKIT_LOWERING_LLVM_BRIDGE_H
#define TDKIT_LOWERING_LLVM_BRIDGE_H

#include <llvm-c/TargetMachine.h>
#include <mlir-c/IR.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Teaches `context` to translate the builtin and llvm dialects to LLVM IR.
void bridge_register_translations(MlirContext context);

// Whether `target` has a processor, or a feature, of this name.
bool bridge_knows_cpu(LLVMTargetRef target, const char *triple, const char *name);
bool bridge_knows_feature(LLVMTargetRef target, const char *triple, MlirStringRef name);

// As LLVMTargetMachineEmitToMemoryBuffer, but without the optimisations that `omitted` names, as
// llc spells them, up to a NULL. Returns NULL if the target cannot make such a file.
LLVMMemoryBufferRef bridge_generate(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                    LLVMCodeGenFileType type, const char *const *omitted);

// Links the object file `input` into the shared object `output`. On failure it calls `complain`
// once, with the linker's message.
bool bridge_link_shared(const char *input, const char *output, MlirStringCallback complain,
                        void *complain_data);

#ifdef __cplusplus
}
#endif

#endif
