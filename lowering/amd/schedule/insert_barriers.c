// td-amd-insert-barriers: keeps a program's memory accesses in order though its waves run apart.
// transforms/barriers.h shows the rewrite; this file says which accesses must wait on this chip.
//
// Needs:    td-amd-allocate-shared.
// Promises: a barrier lies between the reads of an LDS buffer and the next write over it; between
//           accesses through one pointer parameter, if either writes; and between an atomic that
//           acquires or releases and the accesses that it orders. As in Triton, accesses through
//           different parameters are ordered only by td.barrier.
#include "lowering/amd/layout/shared.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/effects.h"
#include "lowering/transforms/barriers.h"

// A null `earlier` stands for any buffer.
static bool overwrites_buffer(MlirOperation earlier, MlirOperation later) {
  if (!ir_has_attr(later, AMD_SHARED)) return false;
  if (!IR_EXISTS(earlier)) return true;
  int64_t distance = ir_int_attr(later, AMD_SHARED, 0) - ir_int_attr(earlier, AMD_SHARED, 0);
  return distance < amd_shared_bytes(earlier) && -distance < amd_shared_bytes(later);
}

static bool must_wait(arena_t *arena, const site_t *earlier, const site_t *later) {
  (void)arena;
  if (earlier->parameter == SITE_ON_CHIP) return overwrites_buffer(earlier->op, later->op);
  return later->parameter != SITE_ON_CHIP && (sites_conflict(earlier, later) || earlier->acquires ||
                                              effect_orders(later->op, "release"));
}

static bool insert_barriers(pass_t *pass, MlirOperation function) {
  barriers_insert(pass, function, &(barrier_rules_t){must_wait, AMD_SHARED});
  return true;
}

const pass_info_t pass_amd_insert_barriers = {"td-amd-insert-barriers",
                                              "Order accesses that different waves may make",
                                              .on_function = insert_barriers};
