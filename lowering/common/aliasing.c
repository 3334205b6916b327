#include "lowering/common/aliasing.h"

#include <string.h>

#include "lowering/common/effects.h"

site_t site_of(const provenance_t *provenance, MlirOperation access) {
  return (site_t){access, provenance_parameter(provenance, ir_operand(access, 0)),
                  effect_is_store(access),
                  strcmp(effect_atomic_kind(access), "add") == 0 && ir_is_unused(access)};
}

sites_t sites_in(arena_t *arena, MlirOperation function) {
  provenance_t provenance = provenance_of(arena, function);
  sites_t sites = {0};
  ir_ops_t ops = ir_collect(arena, function, NULL);
  for (int i = 0; i < ops.count; ++i)
    if (effect_is_load(ops.at[i]) || effect_is_store(ops.at[i]))
      VEC_PUSH(arena, &sites, site_of(&provenance, ops.at[i]));
  return sites;
}

bool sites_conflict(const site_t *a, const site_t *b) {
  if ((!a->writes && !b->writes) || (a->accumulates && b->accumulates)) return false;
  return a->parameter == b->parameter || a->parameter == PROVENANCE_UNKNOWN ||
         b->parameter == PROVENANCE_UNKNOWN;
}

bool site_is_independent(sites_t sites, MlirOperation op) {
  for (int i = 0; i < sites.count; ++i) {
    if (!IR_SAME(sites.at[i].op, op)) continue;
    for (int j = 0; j < sites.count; ++j)
      if (j != i && sites_conflict(&sites.at[i], &sites.at[j])) return false;
  }
  return true;
}
