// td-batch-trips: regroups a recurrence of running maxima, rescaling and adding into longer steps.
// The same ops then work on longer tensors, and the sums are rescaled less often.
//
//   scf.for %i to %n step 64                  scf.for %i to %whole step 256
//     %x = ... : 128x64                         %x = ... : 128x256
//     %m = max(%m, rowmax(%x))        =>        the same recurrence
//     %s = %s * fade + rowsum(weights)        scf.for %i = %whole to %n step 64
//                                               the old body
//
// Needs:    the middle layer.
// Promises: results differ only as they would had the author chosen the longer step. The same
//           memory is read: only whole batches are formed, and none if a test of strides and
//           offsets fails at run time. See analysis/recurrence.h for the loops that qualify.
#include "lowering/transforms/batch_trips.h"

#include <math.h>

#include "lowering/analysis/loop.h"
#include "lowering/analysis/range.h"
#include "lowering/limits.h"
#include "lowering/transforms/passes.h"

// Whether a mask or a bias may make all the scores of a row minus infinity, if only by overflowing.
// A dot and a scalar factor are taken not to.
static bool may_be_masked(arena_t *arena, MlirValue scores) {
  static const double HUGE_SCORE = 1e30;
  map_t seen = {arena};
  ir_values_t work = {0};
  VEC_PUSH(arena, &work, scores);
  while (work.count) {
    MlirValue value = work.at[--work.count];
    MlirOperation op = ir_producer(value);
    double number = 0;
    if (!ir_is_float(ir_type(value)) || map_get(&seen, value.ptr)) continue;
    ir_map(&seen, value, value);
    if (ir_match_float(value, &number)) {
      if (fabs(number) > HUGE_SCORE) return true;
    } else if (ir_is(op, OP_TD_DOT)) {
      VEC_PUSH(arena, &work, ir_operand(op, DOT_ACC));
    } else if (!ir_has(op, TRAIT_CHEAP) || IR_IS_ANY(op, OP_LOG, OP_LOG2, OP_BITCAST)) {
      return true;
    } else {
      VEC_FOR_EACH(operand, ir_operands(arena, op))
        if (!ir_is(op, OP_MULF) || !ir_is(ir_producer(operand), OP_TD_SPLAT))
          VEC_PUSH(arena, &work, operand);
    }
  }
  return false;
}

// Where only the first trips find a row empty, a longer one does not. That changes the result of a
// kernel without guards, which makes such a row NaN, and of one that carries a guard's stand-in.
// In both the first trip settles it: afterwards the row is NaN for good, or has a finite peak.
typedef enum { EMPTY_ROWS_AGREE, FIRST_TRIP_DECIDES, EMPTY_ROWS_DIFFER } empty_rows_t;

static empty_rows_t empty_rows_of(arena_t *arena, const recurrence_t *recurrence) {
  empty_rows_t worst = EMPTY_ROWS_AGREE;
  VEC_FOR_EACH(peak, recurrence->peaks) {
    double start = -INFINITY;
    ir_match_float(loop_initial(recurrence->trips.loop, peak.position), &start);
    if (!may_be_masked(arena, peak.scores)) continue;
    if (peak.needs_full_rows) return EMPTY_ROWS_DIFFER;
    if (isfinite(start)) continue;
    if (peak.has_safe_fade && peak.has_bare_weight) return EMPTY_ROWS_DIFFER;
    if (peak.has_bare_fade || peak.carries_guard) worst = FIRST_TRIP_DECIDES;
  }
  return worst;
}

// A weight that raises the peak is exactly 1, and so loses nothing when it is rounded. With n steps
// the second greatest does so in (1 - 1 / n) / 2 of all rows, and where two weights dominate, the
// error goes with the root of the other rows' share. From many steps to three that is 15% more, as
// it is at most when steps are only doubled.
int64_t batch_least_trips(const recurrence_t *recurrence, int64_t count) {
  enum { FEWEST_STEPS = 3 };
  return recurrence->rounds_weights && count > 2 ? FEWEST_STEPS * count : count;
}

// Whether `loop` provably has fewer than `trips` trips.
static bool is_shorter(arena_t *arena, MlirOperation loop, int64_t step, int64_t trips) {
  ranges_t *ranges = ranges_in(&(map_t){arena}, ir_body(loop, 0));
  linear_t room = ranges_expression(ranges, ir_operand(loop, LOOP_FROM));
  linear_t to = ranges_expression(ranges, ir_operand(loop, LOOP_TO));
  return linear_add(&room, -1, &to) &&
         ranges_prove(ranges, linear_plus(room, (wide_t)step * (trips - 1)));
}

// The index at which `loop` goes on after `taken` of its `trips`.
static MlirValue index_after(ir_builder_t *b, MlirOperation loop, MlirValue taken,
                             MlirValue trips) {
  // One step past the last trip, the index might wrap around.
  MlirValue next =
      ir_add(b, ir_operand(loop, LOOP_FROM), ir_mul(b, taken, ir_operand(loop, LOOP_STEP)));
  return ir_select(b, ir_cmpi(b, IR_EQ, taken, trips), ir_operand(loop, LOOP_TO), next);
}

static void resume(MlirOperation loop, MlirValue index, ir_values_t carried) {
  mlirOperationSetOperand(loop, LOOP_FROM, index);
  for (int i = 0; i < carried.count; ++i)
    mlirOperationSetOperand(loop, LOOP_FIRST_INITIAL + i, carried.at[i]);
}

static void put_first_trip_first(arena_t *arena, MlirOperation loop) {
  ir_builder_t b = ir_builder_before(arena, loop);
  MlirValue trips = loop_trip_count(&b, loop);
  MlirValue end = index_after(&b, loop, ir_binary_int(&b, OP_MINUI, trips, 1), trips);
  MlirOperation first = ir_clone(&b, loop, &(map_t){arena});
  ir_remove_attr(first, LOOP_INTERIOR);
  mlirOperationSetOperand(first, LOOP_TO, end);
  resume(loop, end, ir_results(arena, first));
}

static void put_batches_first(trips_t *all, int64_t step, MlirValue all_trips,
                              batching_t batching) {
  MlirOperation loop = all->loop;
  ir_builder_t b = ir_builder_before(all->b.arena, loop);
  MlirValue trips = loop_trip_count(&b, loop);
  MlirValue usable = ir_sub(&b, trips, ir_binary_int(&b, OP_MINUI, trips, batching.spare));
  MlirValue whole = ir_sub(&b, usable, ir_binary_int(&b, OP_REMUI, usable, batching.count));
  MlirValue runs = ir_and(&b, all->holds, ir_cmpi_int(&b, IR_UGE, all_trips, batching.least));
  // Batches keep clear of the largest index. The limit is also in their bound, so that later passes
  // can prove that their longer ranges do not wrap around.
  int64_t stride = step * batching.count;
  int64_t limit = (INT64_MAX >> (64 - ir_bits(ir_type(trips)))) - stride;
  runs = ir_and(&b, runs, ir_cmpi_int(&b, IR_SLE, ir_operand(loop, LOOP_TO), limit));
  MlirValue end =
      index_after(&b, loop, ir_select(&b, runs, whole, ir_zero(&b, ir_type(whole))), trips);
  MlirValue bound = ir_binary_int(&b, OP_MINSI, end, limit);
  ir_loop_t batches =
      ir_for_begin(&b, ir_operand(loop, LOOP_FROM), bound, ir_int(&b, ir_type(end), stride),
                   ir_values_from(ir_operands(b.arena, loop), LOOP_FIRST_INITIAL));
  ir_values_t next = trips_merge(all, &b, batching.count, batches.index, batches.carried);
  ir_values_t results = ir_for_end(&b, batches, next);
  VEC_FOR_EACH(attr, ir_attrs_of(b.arena, loop))
    ir_set_attr(ir_producer(results.at[0]), attr.name, attr.value);
  resume(loop, end, results);
}

void batch_trips(pass_t *pass, recurrence_t *recurrence, batchings_t batchings) {
  MlirOperation loop = recurrence->trips.loop;
  int64_t step = 0;
  empty_rows_t empty_rows = empty_rows_of(pass->arena, recurrence);
  if (!ir_match_int(ir_operand(loop, LOOP_STEP), &step) || step <= 0 ||
      step > INT32_MAX / BATCH_MAX_TRIPS || empty_rows == EMPTY_ROWS_DIFFER)
    return;
  int alone = empty_rows == FIRST_TRIP_DECIDES;
  batchings_t possible = {0};
  VEC_FOR_EACH(batching, batchings) {
    batching.least = max64(batching.least, batch_least_trips(recurrence, batching.count));
    if (!is_shorter(pass->arena, loop, step, max64(batching.least, alone + batching.count)))
      VEC_PUSH(pass->arena, &possible, batching);
  }
  if (!possible.count) return;
  MlirValue trips = loop_trip_count(&recurrence->trips.b, loop);
  if (alone) put_first_trip_first(pass->arena, loop);
  VEC_FOR_EACH(batching, possible) {
    put_batches_first(&recurrence->trips, step, trips, batching);
    pass_remark(pass, loop, "%d trips run as one, in steps of %d", (int)batching.count,
                (int)(batching.count * recurrence->length));
  }
}

// The longer tensors must keep to the limit that td-check-size has enforced on the old ones.
static bool has_room(arena_t *arena, const recurrence_t *recurrence, int64_t count) {
  VEC_FOR_EACH(op, ir_collect(arena, recurrence->trips.loop, OP_ANY))
    if (ir_result_count(op) &&
        ir_element_count(ir_type(ir_result(op, 0))) * count > LIMIT_TILE_ELEMENTS)
      return false;
  return true;
}

static bool batch_as_set(pass_t *pass, MlirOperation function) {
  int64_t count = pass_int_option(pass->settings, "batch", 1);
  if (count <= 1) return true;
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) {
    recurrence_t recurrence;
    if (recurrence_match(pass->arena, loop, true, &recurrence) &&
        has_room(pass->arena, &recurrence, count))
      batch_trips(pass, &recurrence, (batchings_t){&(batching_t){count, count}, 1});
  }
  return true;
}

const pass_info_t pass_batch_trips = {
    "td-batch-trips", "Regroup running maxima and sums into longer steps, if `batch` is set",
    .on_function = batch_as_set};
