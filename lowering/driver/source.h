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

// Refuses text on which MLIR's parser would crash or give a misleading error, and says what is
// really wrong with it. Also drops a byte-order mark from `source`.
td_status_t source_screen(arena_t *arena, source_t *source, td_error_t *error);

// Returns null after emitting an error. An op without a loc(...) gets its line in `source`.
MlirModule source_parse(arena_t *arena, MlirContext context, source_t source);

// The position to cite in a message: the one that loc(...) gives, such as a line of Python, or else
// a line of `source`.
ir_source_t source_place(const source_t *source, MlirLocation location);

#endif
