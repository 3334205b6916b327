// td-ascend-order-memory: one program runs on three cores, and on each in strips, so its accesses
// to global memory do not happen in program order by themselves. This puts a barrier between any
// two whose order may matter.
//
// Needs:    td-ascend-assign-cores.
// Promises: between two barriers, accesses may be reordered as far as their operands allow. A
//           read that may follow a write is marked volatile, since the scalar unit has a cache.
#include "lowering/analysis/access.h"
#include "lowering/analysis/aliasing.h"
#include "lowering/analysis/effects.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

// Whether several elements are known to lie at one address.
static bool repeats_elements(const access_t *access) {
  for (int axis = 0; axis < access->rank; ++axis) {
    int64_t step = 0;
    if (access->shape[axis] == 1 || !ir_match_int(access->strides[axis], &step)) continue;
    if (step == 0) return true;
    if ((step != 1 && step != -1) || access_checks_lower(access, axis) ||
        access_checks_upper(access, axis))
      continue;
    for (int other = 0; other < access->rank; ++other) {
      if (other != axis && access->shape[other] > 1 &&
          ir_match_int(access->strides[other], &step) && step > -access->shape[axis] &&
          step < access->shape[axis])
        return true;
    }
  }
  return false;
}

// Each element is then written by the strip that read it, and after it. If the tile is not cut into
// strips, td-ascend-split-rows makes the vector cores wait for each other.
static bool updates_in_place(arena_t *arena, MlirOperation read, MlirOperation write) {
  if (!ir_is(read, OP_TILE_READ) || !ir_is(write, OP_TILE_WRITE)) return false;
  access_t from = access_of(read);
  access_t to = access_of(write);
  if (!IR_SAME(from.origin, to.origin) || !order_follows_elementwise(arena, to.value, read))
    return false;
  for (int axis = 0; axis < from.rank; ++axis)
    if (!IR_SAME(from.strides[axis], to.strides[axis])) return false;
  return !repeats_elements(&to);
}

static bool must_wait(arena_t *arena, sites_t pending, const site_t *site) {
  for (int i = 0; i < pending.count; ++i) {
    const site_t *earlier = &pending.at[i];
    bool one_pipe = IR_SAME(earlier->op, site->op) && ascend_on_cube(site->op);
    if (sites_conflict(earlier, site) && !one_pipe &&
        !updates_in_place(arena, earlier->op, site->op))
      return true;
  }
  return false;
}

static sites_t barrier_before(pass_t *pass, MlirOperation op, MlirOperation cause) {
  ir_builder_t b = ir_builder_before(pass->arena, op);
  IR_CREATE(&b, OP_TD_BARRIER);
  pass_remark(pass, cause, "waits for earlier accesses to the same tensor");
  return (sites_t){0};
}

static sites_t order_block(pass_t *pass, const provenance_t *provenance, MlirBlock block,
                           sites_t pending);

// The wait for an earlier trip goes at the end of the body, where it cuts no computation in two.
static sites_t order_loop(pass_t *pass, const provenance_t *provenance, MlirOperation loop,
                          sites_t pending) {
  sites_t inside = sites_in(pass->arena, provenance, loop);
  for (int i = 0; i < inside.count; ++i)
    if (must_wait(pass->arena, pending, &inside.at[i]))
      pending = barrier_before(pass, loop, inside.at[i].op);
  sites_t trip = {0};
  for (int region = 0; region < ir_region_count(loop); ++region) {
    trip = order_block(pass, provenance, ir_body(loop, region), trip);
    pending = sites_joined(pass->arena, pending, trip);
  }
  for (int i = 0; i < inside.count; ++i)
    if (must_wait(pass->arena, trip, &inside.at[i]))
      trip = barrier_before(pass, ir_terminator(loop, ir_region_count(loop) - 1), inside.at[i].op);
  return pending;
}

// Takes and returns the accesses since the last barrier.
static sites_t order_block(pass_t *pass, const provenance_t *provenance, MlirBlock block,
                           sites_t pending) {
  if (!IR_EXISTS(block)) return pending;
  IR_FOR_EACH_OP(op, block) {
    if (ir_is(op, OP_TD_BARRIER)) pending = (sites_t){0};
    if (flow_is_loop(op)) pending = order_loop(pass, provenance, op, pending);
    if (ir_is(op, OP_SCF_IF)) {
      sites_t then = order_block(pass, provenance, ir_body(op, 0), pending);
      pending =
          sites_joined(pass->arena, then, order_block(pass, provenance, ir_body(op, 1), pending));
    }
    if (!ir_has(op, TRAIT_LOADS) && !ir_has(op, TRAIT_STORES)) continue;
    site_t site = site_of(provenance, op);
    if (must_wait(pass->arena, pending, &site)) pending = barrier_before(pass, op, op);
    pending = sites_with(pass->arena, pending, site);
  }
  return pending;
}

static bool order_memory(pass_t *pass, MlirOperation function) {
  provenance_t provenance = provenance_of(pass->arena, function);
  sites_t sites = sites_in(pass->arena, &provenance, function);
  sites_t kinds = sites_summary(pass->arena, sites);
  bool written = ir_collect(pass->arena, function, OP_TD_BARRIER).count > 0;
  for (int i = 0; i < sites.count; ++i) {
    MlirOperation op = sites.at[i].op;
    written |= sites.at[i].writes;
    if (!sites.at[i].writes && (written || !site_is_independent(kinds, &sites.at[i])))
      ir_set_flag(op, "volatile");
  }
  order_block(pass, &provenance, ir_body(function, 0), (sites_t){0});
  return true;
}

const pass_info_t pass_ascend_order_memory = {
    "td-ascend-order-memory", "Put barriers between accesses that depend on each other",
    .on_function = order_memory};
