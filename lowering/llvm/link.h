// From an object file to a shared object, both in memory.
#ifndef TDKIT_LOWERING_LLVM_LINK_H
#define TDKIT_LOWERING_LLVM_LINK_H

#include <llvm-c/Types.h>
#include <tdkit/runtime.h>

// The caller disposes of `*out_linked`. `error` is not NULL.
td_status_t link_shared_object(LLVMMemoryBufferRef object, LLVMMemoryBufferRef *out_linked,
                               td_error_t *error);

#endif
