#include "lowering/ascend/aliasing.h"

#include "lowering/common/provenance.h"

sites_t sites_in(arena_t *arena, MlirOperation op) {
  MlirOperation function = op;
  while (!ir_is(function, "func.func")) function = ir_parent(function);
  provenance_t provenance = provenance_of(arena, function);
  sites_t sites = {0};
  ir_ops_t ops = ir_collect(arena, op, NULL);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation access = ops.at[i];
    if (!site_writes(access) && !IR_IS_ANY(access, "tile.read", "td.gather")) continue;
    VEC_PUSH(arena, &sites,
             (site_t){access, provenance_parameter(&provenance, ir_operand(access, 0)),
                      site_writes(access),
                      ir_is(access, "td.atomic") || ir_has_attr(access, "combine")});
  }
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
