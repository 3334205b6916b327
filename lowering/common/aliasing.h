// Which accesses to global memory may touch the same bytes. As in Triton, pointers that derive from
// different kernel parameters are taken not to.
#ifndef TDKIT_LOWERING_COMMON_ALIASING_H
#define TDKIT_LOWERING_COMMON_ALIASING_H

#include "lowering/common/provenance.h"

typedef struct {
  MlirOperation op;
  int parameter;  // That its pointer derives from, or PROVENANCE_UNKNOWN.
  bool writes;
  bool accumulates;  // It adds atomically and ignores the old value, so two such may swap.
} site_t;

typedef VEC(site_t) sites_t;

// `access` is a load or a store.
site_t site_of(const provenance_t *provenance, MlirOperation access);

// All accesses of `function`, in program order.
sites_t sites_in(arena_t *arena, MlirOperation function);

// Whether the order of the two may matter.
bool sites_conflict(const site_t *a, const site_t *b);

// Whether access `op` conflicts with no other of `sites`.
bool site_is_independent(sites_t sites, MlirOperation op);

#endif
