// td-sink-guards: a loop that has kept its guards seldom runs, but keeps the loops on either side
// of it from sharing a pipeline. This moves it behind the later ones. If it does have trips, they
// are skipped, and their own guarded edge does their work.
//
//   scf.for %a to %b { guarded }              scf.for %c to (%a < %b ? min : %d) { fast }
//   scf.for %c to %d { fast }          =>     scf.for %a to %b { guarded }
//   scf.for %d to %e { fast's edge }          scf.for (%a < %b ? %c : %d) to %e { fast's edge }
//
// Needs:    td-split-guards.
// Promises: the same trips in the same order.
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/transforms/passes.h"

// The loop that alone takes over the carried values of `loop`, with only arithmetic in between.
static MlirOperation successor(MlirOperation loop) {
  MlirOperation next = mlirOperationGetNextInBlock(loop);
  while (ir_has(next, TRAIT_CHEAP)) next = mlirOperationGetNextInBlock(next);
  if (!loop_is_counted(next) || ir_result_count(next) != ir_result_count(loop)) return IR_NO_OP;
  for (int i = 0; i < ir_result_count(loop); ++i)
    if (!IR_SAME(loop_initial(next, i), ir_result(loop, i)) || ir_use_count(ir_result(loop, i)) > 1)
      return IR_NO_OP;
  return next;
}

static bool falls_back_at_edges(MlirOperation op) { return ir_has_attr(op, ACCESS_AT_EDGES); }

static bool is_slow(arena_t *arena, MlirOperation loop) {
  return ir_has_attr(loop, LOOP_GENERAL) && flow_contains(arena, loop, access_is_guard);
}

// Whether both are parts of one loop, and `later` starts where `earlier` stops.
static bool resumes(MlirOperation earlier, MlirOperation later) {
  return ir_has_attr(earlier, LOOP_ORIGIN) &&
         IR_SAME(ir_attr(earlier, LOOP_ORIGIN), ir_attr(later, LOOP_ORIGIN)) &&
         IR_SAME(ir_operand(earlier, LOOP_TO), ir_operand(later, LOOP_FROM));
}

static void hand_over(MlirOperation from, MlirOperation to) {
  for (int i = 0; i < ir_result_count(from); ++i)
    mlirOperationSetOperand(to, LOOP_FIRST_INITIAL + i, ir_result(from, i));
}

static void sink(arena_t *arena, ir_ops_t slow, ir_ops_t fast, MlirOperation edge) {
  ir_builder_t b = ir_builder_before(arena, fast.at[0]);
  MlirValue runs = ir_bool(&b, false);
  VEC_FOR_EACH(loop, slow)
    runs = ir_or(&b, runs,
                 ir_cmpi(&b, IR_SLT, ir_operand(loop, LOOP_FROM), ir_operand(loop, LOOP_TO)));
  MlirValue start = ir_operand(fast.at[0], LOOP_FROM);
  int64_t most = INT64_MAX >> (64 - ir_bits(ir_type(start)));
  // As a minimum, the new bound still shows later passes that the index is below the old one.
  MlirValue limit =
      ir_select(&b, runs, ir_int(&b, ir_type(start), -most - 1), ir_int(&b, ir_type(start), most));
  VEC_FOR_EACH(loop, fast) {
    b = ir_builder_before(arena, loop);
    mlirOperationSetOperand(loop, LOOP_TO,
                            ir_binary(&b, OP_MINSI, ir_operand(loop, LOOP_TO), limit));
  }
  b = ir_builder_before(arena, edge);
  mlirOperationSetOperand(edge, LOOP_FROM, ir_select(&b, runs, start, ir_operand(edge, LOOP_FROM)));
  VEC_FOR_EACH(loop, slow) mlirOperationMoveBefore(loop, edge);
  for (int i = 0; i < ir_result_count(edge); ++i)
    mlirOperationSetOperand(fast.at[0], LOOP_FIRST_INITIAL + i, loop_initial(slow.at[0], i));
  hand_over(fast.at[fast.count - 1], slow.at[0]);
  hand_over(slow.at[slow.count - 1], edge);
}

// Moves the slow loops from `first` on behind the next fast ones. False if it cannot.
static bool sink_once(arena_t *arena, MlirOperation first) {
  ir_ops_t slow = {0};
  ir_ops_t fast = {0};
  MlirOperation loop = first;
  for (; is_slow(arena, loop); loop = successor(loop)) {
    // Such a loop may well have trips, and would then slow down the later ones.
    if (flow_contains(arena, loop, falls_back_at_edges)) return false;
    VEC_PUSH(arena, &slow, loop);
  }
  if (!slow.count) return false;
  for (; IR_EXISTS(loop) && !is_slow(arena, loop); loop = successor(loop)) {
    if (!resumes(loop, successor(loop))) return false;
    VEC_PUSH(arena, &fast, loop);
  }
  if (!fast.count) return false;
  sink(arena, slow, fast, loop);
  return true;
}

static bool sink_guards(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR))
    while (sink_once(pass->arena, loop)) continue;
  return true;
}

const pass_info_t pass_sink_guards = {"td-sink-guards",
                                      "Move loops that have kept their guards behind the others",
                                      .on_function = sink_guards};
