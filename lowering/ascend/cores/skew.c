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
//           A loop that goes on where another stops shares its pipeline, which then drains once.
#include "lowering/ascend/cores/stages.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/transforms/chain_loops.h"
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

static ir_ops_t ring_ops_of(arena_t *arena, MlirOperation loop) {
  return order_filter(arena, loop, ascend_is_ring_op);
}

// Whether trips of the two loops may take turns in one pipeline. The rings then see the same
// sequence of waits and signals as with either loop alone, so they are as deep as they need be.
static bool use_rings_alike(arena_t *arena, MlirOperation first, MlirOperation second) {
  ir_ops_t x = ring_ops_of(arena, first);
  ir_ops_t y = ring_ops_of(arena, second);
  bool alike = x.count == y.count &&
               IR_SAME(ir_attr(first, ASCEND_LOOKAHEAD), ir_attr(second, ASCEND_LOOKAHEAD));
  for (int i = 0; i < x.count && alike; ++i)
    alike = ir_kind(x.at[i]) == ir_kind(y.at[i]) && stage_of(x.at[i]) == stage_of(y.at[i]) &&
            IR_SAME(ir_attr(x.at[i], "ring"), ir_attr(y.at[i], "ring"));
  return alike;
}

// A loop with stores goes on by itself: td-ascend-order-memory has not ordered them against the
// accesses of the next loop's early stages, if both update one tile in place.
static bool stores_to_tensor(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) && !ascend_is_in_ring(ir_operand(op, 0));
}

static bool skew(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  ir_ops_t loops = {0};
  VEC_FOR_EACH(loop, ir_collect_inner_first(arena, function, OP_SCF_FOR)) {
    if (!ir_has_attr(loop, ASCEND_LOOKAHEAD)) continue;
    mark_lags(loop, ir_int_attr(loop, ASCEND_LOOKAHEAD, 0));
    VEC_PUSH(arena, &loops, loop);
  }
  for (int first = 0, end = 1; first < loops.count; first = end++) {
    while (end < loops.count && use_rings_alike(arena, loops.at[first], loops.at[end]) &&
           !flow_contains(arena, loops.at[end - 1], stores_to_tensor) &&
           chain_continues(arena, (ir_ops_t){loops.at + first, end - first}, loops.at[end]))
      ++end;
    MlirOperation loop = chain_loops(arena, (ir_ops_t){loops.at + first, end - first});
    if (end - first > 1) pass_remark(pass, loop, "%d loops share one pipeline", end - first);
    if (!pipeline_loop(pass, loop)) return false;
  }
  return true;
}

const pass_info_t pass_ascend_skew = {"td-ascend-skew", "Run the early stages of loops ahead",
                                      .on_function = skew};
