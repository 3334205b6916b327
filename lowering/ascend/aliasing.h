// Which accesses to global memory may touch the same bytes. Pointers that derive from different
// kernel arguments are taken not to.
#ifndef TDKIT_LOWERING_ASCEND_ALIASING_H
#define TDKIT_LOWERING_ASCEND_ALIASING_H

#include "dialect/ir.h"

typedef struct {
  MlirOperation op;
  int parameter;  // That its pointer derives from, or PROVENANCE_UNKNOWN.
  bool writes;
  bool accumulates;  // Atomically, so that the order of two such writes is free.
} site_t;

typedef VEC(site_t) sites_t;

static inline bool site_writes(MlirOperation op) {
  return IR_IS_ANY(op, "tile.write", "td.scatter", "td.atomic");
}

// All accesses below `op`, in program order.
sites_t sites_in(arena_t *arena, MlirOperation op);

// Whether the order of the two may matter.
bool sites_conflict(const site_t *a, const site_t *b);

// Whether access `op` conflicts with no other of `sites`.
bool site_is_independent(sites_t sites, MlirOperation op);

#endif
