// td-amd-allocate-shared: places the LDS buffer of each op that needs one. A buffer lives for its
// op alone, but to reuse it at once costs a barrier. So buffers follow one another round a ring, as
// large as can be had without lowering occupancy, which starts afresh at each loop.
//
//   %k = tile.relayout %x          %k = tile.relayout %x {amd.shared = 0}
//   %v = tile.relayout %y    =>    %v = tile.relayout %y {amd.shared = 16384}
//
// Needs:    layouts.
// Promises: amd.shared on those ops and, with the total, on the function; or an error.
#include <inttypes.h>

#include "lowering/amd/layout/shared.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/flow.h"

// Two waves on each SIMD hide most latency.
static int64_t ring_bytes(const amd_config_t *config) {
  int64_t workgroups =
      max64(1, 2 * config->chip->simds / max64(config->waves, config->chip->simds));
  return config->chip->lds_bytes / workgroups;
}

static bool allocate_shared(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  int64_t *bytes = ARENA_NEW(pass->arena, int64_t, ops.count);
  int64_t ring = ring_bytes(&config);
  for (int i = 0; i < ops.count; ++i) {
    bytes[i] = amd_shared_bytes(ops.at[i]);
    if (bytes[i] > config.chip->lds_bytes)
      return pass_error(pass, ops.at[i],
                        "this tile needs %" PRId64
                        " bytes of LDS to pass between threads, but %d "
                        "are available; use a smaller tile",
                        bytes[i], config.chip->lds_bytes);
    if (bytes[i] > ring) ring = config.chip->lds_bytes;
  }

  int64_t next = 0;
  int64_t total = 0;
  for (int i = 0; i < ops.count; ++i) {
    if (flow_is_loop(ops.at[i]) || next + bytes[i] > ring) next = 0;
    if (bytes[i] == 0) continue;
    ir_set_int_attr(ops.at[i], AMD_SHARED, next);
    next += round_up(bytes[i], config.chip->lds_row_bytes);
    total = max64(total, next);
  }
  ir_set_int_attr(function, AMD_SHARED, total);
  return true;
}

const pass_info_t pass_amd_allocate_shared = {"td-amd-allocate-shared", "Place buffers in LDS",
                                              .on_function = allocate_shared};
