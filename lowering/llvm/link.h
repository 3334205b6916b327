// From an object file to a shared object, both in memory.
#ifndef TDKIT_LOWERING_LLVM_LINK_H
#define TDKIT_LOWERING_LLVM_LINK_H

#include <tdkit/runtime.h>

#include "base/text.h"

// Appends the shared object to `linked`.
td_status_t link_shared_object(const void *object, size_t size, text_t *linked, td_error_t *error);

#endif
