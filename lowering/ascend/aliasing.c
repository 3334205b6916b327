#include "lowering/ascend/aliasing.h"

#include "lowering/ascend/flow.h"

static bool holds_pointers(MlirValue value) { return ir_is_ptr(ir_element(ir_type(value))); }

static MlirValue root_of(arena_t *arena, MlirValue pointer) {
  MlirValue root = IR_NO_VALUE;
  map_t seen = {arena};
  ir_values_t work = {0};
  VEC_PUSH(arena, &work, pointer);
  while (work.count) {
    MlirValue value = work.at[--work.count];
    if (map_get(&seen, value.ptr)) continue;
    map_set(&seen, value.ptr, value.ptr);
    MlirOperation producer = ir_producer(value);
    ir_values_t sources = flow_sources(arena, value);
    if (!sources.count && !IR_EXISTS(producer)) {
      if (IR_EXISTS(root)) return IR_NO_VALUE;
      root = value;
      continue;
    }
    if (!sources.count) sources = ir_operands(arena, producer);
    int before = work.count;
    for (int i = 0; i < sources.count; ++i)
      if (holds_pointers(sources.at[i])) VEC_PUSH(arena, &work, sources.at[i]);
    if (work.count == before || ir_is(producer, "td.gather")) return IR_NO_VALUE;
  }
  return root;
}

sites_t sites_in(arena_t *arena, MlirOperation op) {
  sites_t sites = {0};
  ir_ops_t ops = ir_collect(arena, op, NULL);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation access = ops.at[i];
    if (!site_writes(access) && !IR_IS_ANY(access, "tile.read", "td.gather")) continue;
    VEC_PUSH(arena, &sites,
             (site_t){access, root_of(arena, ir_operand(access, 0)), site_writes(access),
                      ir_is(access, "td.atomic") || ir_has_attr(access, "combine")});
  }
  return sites;
}

bool sites_conflict(const site_t *a, const site_t *b) {
  if ((!a->writes && !b->writes) || (a->accumulates && b->accumulates)) return false;
  return !IR_EXISTS(a->root) || !IR_EXISTS(b->root) || IR_SAME(a->root, b->root);
}

bool site_is_independent(sites_t sites, MlirOperation op) {
  for (int i = 0; i < sites.count; ++i) {
    if (!IR_SAME(sites.at[i].op, op)) continue;
    for (int j = 0; j < sites.count; ++j)
      if (j != i && sites_conflict(&sites.at[i], &sites.at[j])) return false;
  }
  return true;
}
