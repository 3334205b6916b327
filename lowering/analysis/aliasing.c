#include "lowering/analysis/aliasing.h"

#include <string.h>

#include "lowering/analysis/effects.h"

enum { MAX_ALIKE_SITES = 8 };

site_t site_of(const provenance_t *provenance, MlirOperation access) {
  return (site_t){access, provenance_parameter(provenance, ir_operand(access, 0)),
                  ir_has(access, TRAIT_STORES),
                  strcmp(effect_atomic_kind(access), "add") == 0 && ir_is_unused(access),
                  effect_orders(access, "acquire")};
}

sites_t sites_in(arena_t *arena, const provenance_t *provenance, MlirOperation op) {
  sites_t sites = {0};
  VEC_FOR_EACH(inner, ir_collect(arena, op, OP_ANY))
    if (ir_has(inner, TRAIT_LOADS) || ir_has(inner, TRAIT_STORES))
      VEC_PUSH(arena, &sites, site_of(provenance, inner));
  return sites;
}

sites_t sites_with(arena_t *arena, sites_t sites, site_t site) {
  int alike = 0;
  VEC_FOR_EACH(other, sites) {
    if (other.parameter != site.parameter || other.writes != site.writes ||
        other.accumulates != site.accumulates || other.acquires != site.acquires)
      continue;
    if (!IR_EXISTS(other.op) || IR_SAME(other.op, site.op)) return sites;
    ++alike;
  }
  if (alike >= MAX_ALIKE_SITES) site.op = IR_NO_OP;
  sites.capacity = sites.count;  // Forces a copy, so that the caller's list stays as it is.
  VEC_PUSH(arena, &sites, site);
  return sites;
}

sites_t sites_joined(arena_t *arena, sites_t a, sites_t b) {
  for (int i = 0; i < b.count && a.at != b.at; ++i) a = sites_with(arena, a, b.at[i]);
  return a;
}

bool sites_conflict(const site_t *a, const site_t *b) {
  if ((!a->writes && !b->writes) || (a->accumulates && b->accumulates)) return false;
  return a->parameter == b->parameter || a->parameter == PROVENANCE_UNKNOWN ||
         b->parameter == PROVENANCE_UNKNOWN;
}

bool site_is_independent(sites_t sites, const site_t *site) {
  for (int i = 0; i < sites.count; ++i)
    if (!IR_SAME(sites.at[i].op, site->op) && sites_conflict(&sites.at[i], site)) return false;
  return true;
}
