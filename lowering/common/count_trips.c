// td-count-trips: makes loops with longer steps count their trips. An index that is advanced by
// the step can pass the end of its type on the last trip, wrap around, and never end the loop.
//
// Needs:    the passes that reason about a loop's index to have run.
// Promises: the same trips with the same indices. A loop whose index cannot wrap stays as it is.
#include "lowering/common/loop.h"
#include "lowering/common/passes.h"

static bool may_wrap(MlirOperation loop) {
  int64_t largest = INT64_MAX >> (64 - ir_bits(ir_type(loop_index(loop))));
  int64_t to = largest;
  int64_t step = largest;
  ir_match_int(ir_operand(loop, LOOP_TO), &to);
  ir_match_int(ir_operand(loop, LOOP_STEP), &step);
  return step < 1 || to > largest - (step - 1);
}

// The counter starts at the first index rather than at 0, so it ends no later than the index would.
static void count_trips_of(arena_t *arena, MlirOperation loop) {
  ir_builder_t b = ir_builder_before(arena, loop);
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue step = ir_operand(loop, LOOP_STEP);
  mlirOperationSetOperand(loop, LOOP_TO, ir_add(&b, from, loop_trip_count(&b, loop)));
  mlirOperationSetOperand(loop, LOOP_STEP, ir_int(&b, ir_type(step), 1));
  ir_remove_attr(loop, "td.divisibility");

  MlirValue counter = loop_index(loop);
  ir_ops_t users = ir_users(arena, counter);
  b = ir_builder_at_start(arena, ir_body(loop, 0), b.location);
  MlirValue index = ir_add(&b, from, ir_mul(&b, ir_sub(&b, counter, from), step));
  for (int i = 0; i < users.count; ++i) mlirOperationReplaceUsesOfWith(users.at[i], counter, index);
}

static bool count_trips(pass_t *pass, MlirOperation function) {
  ir_ops_t loops = ir_collect(pass->arena, function, "scf.for");
  for (int i = 0; i < loops.count; ++i)
    if (may_wrap(loops.at[i])) count_trips_of(pass->arena, loops.at[i]);
  return true;
}

const pass_info_t pass_count_trips = {"td-count-trips", "Keep loop indices from wrapping around",
                                      .on_function = count_trips};
