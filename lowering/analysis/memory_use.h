// Whether a kernel reads or writes through each of its parameters.
#ifndef TDKIT_LOWERING_ANALYSIS_MEMORY_USE_H
#define TDKIT_LOWERING_ANALYSIS_MEMORY_USE_H

#include <tdkit/runtime.h>

#include "dialect/ir.h"

typedef struct {
  td_access_t *parameters;  // By position.
  // What it does beyond them: through addresses that it loads or makes of integers, and outside the
  // shape of a descriptor parameter.
  td_access_t stray;
} memory_use_t;

// `function` is imported td IR. An access that may happen counts, whatever its mask or its branch.
memory_use_t memory_use_of(arena_t *arena, MlirOperation function);

#endif
