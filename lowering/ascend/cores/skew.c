// td-ascend-skew: software pipelining. It lets the early stages of a loop run ahead, so that the
// cube has other work while the vector cores prepare its next operand, and the other way round.
//
//   scf.for %i {ascend.lookahead = 2}      scf.for %i, with two more trips
//     round 1 of trip %i               =>    round 1 of trip %i, if there is one
//     round 2 of trip %i                     round 2 of trip %i - 2, if there is one
//
// Needs:    td-ascend-build-rings.
// Promises: each round of stages lags `lookahead` trips behind the one before. A value that skips
//           a round on one core has lookahead + 1 copies. Any trip count gives the same results.
#include "lowering/ascend/cores/stages.h"
#include "lowering/ascend/passes.h"
#include "lowering/transforms/pipeline_loops.h"

static void mark_lags(MlirOperation loop, int64_t lookahead) {
  int64_t first_round = INT64_MAX;
  IR_FOR_EACH_OP(op, ir_body(loop, 0)) {
    if (ascend_is_ring_op(op)) first_round = min64(first_round, stage_round(stage_of(op)));
  }
  IR_FOR_EACH_OP(op, ir_body(loop, 0)) {
    int64_t rounds = stage_round(stage_of(op)) - first_round;
    if (rounds > 0) ir_set_int_attr(op, PIPELINE_STAGE, rounds * lookahead);
  }
}

static bool skew(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect_inner_first(pass->arena, function, OP_SCF_FOR)) {
    if (!ir_has_attr(loop, ASCEND_LOOKAHEAD)) continue;
    mark_lags(loop, ir_int_attr(loop, ASCEND_LOOKAHEAD, 0));
    if (!pipeline_loop(pass, loop)) return false;
  }
  return true;
}

const pass_info_t pass_ascend_skew = {"td-ascend-skew", "Run the early stages of loops ahead",
                                      .on_function = skew};
