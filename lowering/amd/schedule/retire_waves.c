// td-amd-retire-waves: finds the waves that would only repeat the work of others, because every
// tile is too small to give them a part. They end at once; a barrier does not wait for those.
//
//   func.func @k(...) {                            func.func @k(...) attributes {amd.idle = 128} {
//     ... {amd.layout = ["a0 ... a6 -"]}     =>      ... {amd.layout = ["a0 ... a6 -"]}
//
// Needs:    layouts.
// Promises: amd.idle has the bits of the wave number along which all layouts have copies.
#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"

static bool retire_waves(pass_t *pass, MlirOperation function) {
  int idle = (1 << amd_config(pass).thread_bits) - AMD_LANES;
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (ir_is(op, OP_TD_HISTOGRAM)) return true;  // All threads clear its bins.
    for (int i = 0; i < ir_result_count(op); ++i) {
      amd_layout_t layout = amd_layout_of(ir_result(op, i));
      idle &= amd_copy_mask(&layout);
    }
  }
  if (idle) ir_set_int_attr(function, AMD_IDLE, idle);
  return true;
}

const pass_info_t pass_amd_retire_waves = {
    "td-amd-retire-waves", "End the waves that hold only copies", .on_function = retire_waves};
