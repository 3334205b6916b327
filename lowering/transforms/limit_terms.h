// From the scalars of a kernel to the terms that the runtime evaluates (base/terms.h), and from
// there to the artifact.
#ifndef TDKIT_LOWERING_TRANSFORMS_LIMIT_TERMS_H
#define TDKIT_LOWERING_TRANSFORMS_LIMIT_TERMS_H

#include "base/artifact.h"
#include "dialect/ir_build.h"

typedef struct {
  arena_t *arena;
  VEC(term_t) list;
  VEC(bool) is_exact;  // For each term: whether every launch gives it a single value.
  map_t positions;     // From a value to the position of its term.
  int depth;
} terms_t;

terms_t terms_new(arena_t *arena);

// The position of a term that is true wherever the td.assert `op` holds or is not reached.
int terms_of_assert(terms_t *terms, MlirOperation op);

MlirAttribute terms_attribute(const terms_t *terms, const ir_builder_t *b);

// Copies what td-hoist-limits left on `module` to `artifact`.
void terms_describe_limits(arena_t *arena, MlirOperation module, artifact_t *artifact);

#endif
