// td-hoist-scalars: computes loop-invariant scalars once, in front of the loop. MLIR's own code
// motion would take broadcast tensors along, which then occupy storage for the whole loop.
//
//   scf.for ...                      %x = arith.muli %i, %n
//     %x = arith.muli %i, %n    =>   scf.for ...
//     %t = td.splat %x                 %t = td.splat %x
//
// Needs:    nothing.
// Promises: no tensor op moves, and nothing that could trap.
#include "lowering/analysis/loop.h"
#include "lowering/transforms/passes.h"

static bool hoist_scalars(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect_inner_first(pass->arena, function, OP_SCF_FOR))
    loop_hoist_scalars(pass->arena, loop);
  return true;
}

const pass_info_t pass_hoist_scalars = {"td-hoist-scalars", "Move invariant scalars out of loops",
                                        .on_function = hoist_scalars};
