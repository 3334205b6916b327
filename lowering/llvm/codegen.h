// The last step of every target that goes through LLVM: from the llvm dialect to machine code.
#ifndef TDKIT_LOWERING_LLVM_CODEGEN_H
#define TDKIT_LOWERING_LLVM_CODEGEN_H

#include <llvm-c/Types.h>
#include <mlir-c/IR.h>

#include "base/arena.h"
#include "base/text.h"

typedef struct {
  const char *triple;          // X86, AArch64 or AMDGPU.
  const char *cpu;             // Such as "znver3" or "gfx942".
  const char *features;        // Such as "+avx2,-avx512f"; may be empty.
  const char *passes;          // As for `opt -passes=`, such as "default<O2>"; empty runs none.
  const char *const *omitted;  // Passes of the code generator to leave out, up to a NULL; or NULL.
  // Unless NULL, edits the module after `passes`.
  void (*finish)(arena_t *arena, LLVMModuleRef module);
} llvm_machine_t;

typedef enum {
  LLVM_OUTPUT_IR,             // Text, after `passes`.
  LLVM_OUTPUT_ASSEMBLY,       // Text.
  LLVM_OUTPUT_SHARED_OBJECT,  // A linked ELF file that imports nothing.
} llvm_output_t;

// For a target's format: "llvm", "asm", or else the shared object.
llvm_output_t llvm_output_named(const char *format);

// Compiles `module`, a builtin.module in the llvm dialect, and replaces the contents of `code`.
// On failure it emits an error at the module's location, empties `code` and returns false. Several
// threads may compile at once, though not from inside a running pass. No file is left behind.
bool llvm_compile(MlirOperation module, const llvm_machine_t *machine, llvm_output_t output,
                  text_t *code);

#endif
