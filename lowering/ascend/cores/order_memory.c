// td-ascend-order-memory: one program runs on three cores, and on each in strips, so its accesses
// to global memory do not happen in program order by themselves. This puts a barrier between any
// two whose order may matter.
//
//   td.scatter %p, %x          td.scatter %p, %x
//   %y = td.gather %p    =>    td.barrier
//                              %y = td.gather %p {volatile}
//
// Needs:    td-ascend-assign-cores.
// Promises: between two barriers, accesses may be reordered as far as their operands allow. A
//           read that may follow a write is marked volatile, since the scalar unit has a cache.
#include "lowering/analysis/access.h"
#include "lowering/analysis/aliasing.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/transforms/barriers.h"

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

static bool must_wait(arena_t *arena, const site_t *earlier, const site_t *later) {
  // The cube core makes all the accesses of one op on one pipe, which keeps them in order.
  bool one_pipe = IR_SAME(earlier->op, later->op) && ascend_on_cube(later->op);
  return sites_conflict(earlier, later) && !one_pipe &&
         !updates_in_place(arena, earlier->op, later->op);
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
      ir_set_flag(op, ACCESS_VOLATILE);
  }
  barriers_insert(pass, function, &(barrier_rules_t){must_wait});
  return true;
}

const pass_info_t pass_ascend_order_memory = {
    "td-ascend-order-memory", "Put barriers between accesses that depend on each other",
    .on_function = order_memory};
