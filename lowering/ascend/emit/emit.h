// What the files that write PTO-ISA C++ share.
#ifndef TDKIT_LOWERING_ASCEND_EMIT_EMIT_H
#define TDKIT_LOWERING_ASCEND_EMIT_EMIT_H

#include "lowering/ascend/instructions.h"
#include "lowering/ascend/passes.h"

typedef struct {
  pass_t *pass;
  text_t *out;
  MlirOperation function;
  map_t names;  // From a value to its C++ name or expression.
  int next_name;
  int depth;
  const char *program;  // The name of the running program's number.
  bool can_fail;        // It has asserts. After one fails, the core skips its loads and stores.
  VEC(artifact_check_t) checks;
} emitter_t;

#define FORMAT(e, ...) arena_format((e)->pass->arena, __VA_ARGS__)

// scalars.c

const char *cxx_type(const emitter_t *e, MlirType type);
const char *cxx_value(const emitter_t *e, MlirValue value);

// The expression for the result of a pure scalar op; NULL if there is none.
const char *cxx_expression(const emitter_t *e, MlirOperation op);

// body.c

void cxx_line(emitter_t *e, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool cxx_block(emitter_t *e, MlirBlock block);

#endif
