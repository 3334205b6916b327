// From the bytes of a file to a verified module.
#ifndef TDKIT_LOWERING_DRIVER_SOURCE_H
#define TDKIT_LOWERING_DRIVER_SOURCE_H

#include <tdkit/runtime.h>

#include "dialect/ir.h"

typedef struct {
  const char *name;
  const char *bytes;
  size_t size;
} source_t;

// Refuses, by its cause, what MLIR's parser would misreport or crash on. Drops a byte-order mark.
td_status_t source_screen(arena_t *arena, source_t *source, td_error_t *error);

// Null after a diagnostic. Ops without a location of their own get their place in `source`.
MlirModule source_parse(arena_t *arena, MlirContext context, source_t source);

// Where `location` is, for a message: in the kernel's own source if it says, or else in `source`.
ir_source_t source_place(const source_t *source, MlirLocation location);

#endif
