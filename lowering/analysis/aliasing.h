// Which accesses to global memory may touch the same bytes. As in Triton, pointers that derive from
// different kernel parameters are taken not to.
#ifndef TDKIT_LOWERING_ANALYSIS_ALIASING_H
#define TDKIT_LOWERING_ANALYSIS_ALIASING_H

#include "lowering/analysis/provenance.h"

// A site is one op that loads from or stores to global memory.
typedef struct {
  MlirOperation op;
  int parameter;  // The parameter that its pointer derives from, or PROVENANCE_UNKNOWN.
  bool writes;
  bool accumulates;  // It adds atomically and ignores the old value, so two such may swap.
  bool acquires;     // It is an atomic that later accesses must not overtake.
} site_t;

typedef VEC(site_t) sites_t;

// `access` is a load or a store.
site_t site_of(const provenance_t *provenance, MlirOperation access);

// All accesses inside `op`, in program order.
sites_t sites_in(arena_t *arena, const provenance_t *provenance, MlirOperation op);

// A summary is a set of sites whose size is bounded. Among sites that differ only in their op, it
// keeps the first few, and then one with a null op that stands for all the others. These functions
// add to a summary (the first list) and return a new one; their arguments do not change.
sites_t sites_with(arena_t *arena, sites_t sites, site_t site);
sites_t sites_joined(arena_t *arena, sites_t a, sites_t b);
static inline sites_t sites_summary(arena_t *arena, sites_t sites) {
  return sites_joined(arena, (sites_t){0}, sites);
}

// Whether the order of the two may matter.
bool sites_conflict(const site_t *a, const site_t *b);

// Whether `site` conflicts with no other of `sites`.
bool site_is_independent(sites_t sites, const site_t *site);

#endif
