// ascend-batch-trips: every product that the vector cores add up has to leave the cube through its
// slowest pipe, once a trip. This makes one trip do the work of several, on longer tiles, where
// algebra shows that the carried values come out the same. Each must be one of these, for an x
// that walks along its last axis:
//
//   a sum    s' = s + fold(x), where a fold is a row sum or a dot with something else that walks
//   a peak   m' = max(m, rowmax(x))
//   a sum of exponentials scaled to a peak
//            s' = s * exp(m - m') + fold(exp(x - m')), since exp(x - m') * exp(m' - m'') is
//            exp(x - m''). A peak of minus infinity may be replaced by a constant here.
//
// Needs:    the middle layer, with bounds and masks along that axis gone.
// Promises: batches run in order, and the old loop takes the trips left over. Results differ only
//           in rounding, as they would had the author chosen the longer tile.
#include <math.h>

#include "lowering/ascend/flow.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/trips.h"
#include "lowering/common/loop.h"

enum { ROWS, COLUMNS, BEST_LENGTH = 512 };

typedef struct {
  MlirValue before, after;
  MlirValue x;
} peak_t;

typedef struct {
  trips_t trips;
  VEC(peak_t) peaks;
  int64_t length;  // Of the longest axis that is folded away.
} batch_t;

// The operand of the binary `op` that is not `one`; null if neither is.
static MlirValue partner(MlirOperation op, MlirValue one) {
  if (IR_SAME(ir_operand(op, 0), one)) return ir_operand(op, 1);
  return IR_SAME(ir_operand(op, 1), one) ? ir_operand(op, 0) : IR_NO_VALUE;
}

// The vector that `value` repeats along each row, or `value` itself if it is a vector.
static MlirValue per_row(MlirValue value) {
  if (ir_rank(ir_type(value)) == 1) return value;
  if (ir_is(ir_producer(value), "td.broadcast")) value = ir_operand(ir_producer(value), 0);
  bool is_column = ir_rank(ir_type(value)) == 2 && ir_size(ir_type(value), COLUMNS) == 1;
  return is_column && ir_is(ir_producer(value), "td.reshape") ? ir_operand(ir_producer(value), 0)
                                                              : IR_NO_VALUE;
}

// The matrix whose rows `op` folds by `combiner`, or multiplies by something that walks.
static MlirValue folded_by(batch_t *batch, MlirOperation op, const char *combiner) {
  bool reduces = ir_is(op, "td.reduce") && ir_is(ascend_combiner(op), combiner) &&
                 ir_int_attr(op, "axis", 0) == COLUMNS;
  bool multiplies = ir_is(op, "td.dot") && trips_walk(&batch->trips, ir_operand(op, 1), ROWS);
  if ((!reduces && !multiplies) || ir_rank(ir_type(ir_operand(op, 0))) != 2) return IR_NO_VALUE;
  map_set(&batch->trips.folds, op.ptr, op.ptr);
  batch->length = max64(batch->length, ir_size(ir_type(ir_operand(op, 0)), COLUMNS));
  return ir_operand(op, 0);
}

static bool match_peak(batch_t *batch, MlirValue before, MlirValue after) {
  MlirOperation op = ir_producer(after);
  if (!IR_IS_ANY(op, "arith.maxnumf", "arith.maximumf") || !IR_EXISTS(partner(op, before)))
    return false;
  MlirValue x = folded_by(batch, ir_producer_if(partner(op, before), "td.reduce"), ir_name(op));
  if (!IR_EXISTS(x) || !trips_walk(&batch->trips, x, COLUMNS)) return false;
  VEC_PUSH(batch->trips.arena, &batch->peaks, (peak_t){before, after, x});
  return true;
}

// The new peak, maybe with a finite constant where it is minus infinity, as then is every x so far.
static bool is_shift(MlirValue value, const peak_t *peak) {
  if (!IR_EXISTS(value) || IR_SAME(value, peak->after)) return IR_EXISTS(value);
  MlirOperation select = ir_producer_if(value, "arith.select");
  MlirOperation test =
      IR_EXISTS(select) ? ir_producer_if(ir_operand(select, 0), "arith.cmpf") : select;
  double limit = 0;
  double stand_in = 0;
  return IR_EXISTS(test) && ir_int_attr(test, "predicate", 0) == IR_F_OEQ &&
         IR_SAME(ir_operand(test, 0), peak->after) && ir_match_float(ir_operand(test, 1), &limit) &&
         limit == -INFINITY && ir_match_float(ir_operand(select, 1), &stand_in) &&
         isfinite(stand_in) && IR_SAME(ir_operand(select, 2), peak->after);
}

// Whether `value` is the op `exp` of `from` less the shift.
static bool is_decay(MlirValue value, const char *exp, MlirValue from, const peak_t *peak) {
  if (!IR_EXISTS(value) || !ir_is(ir_producer(value), exp)) return false;
  MlirOperation gap = ir_producer_if(ir_operand(ir_producer(value), 0), "arith.subf");
  return IR_EXISTS(gap) && IR_SAME(ir_operand(gap, 0), from) &&
         is_shift(per_row(ir_operand(gap, 1)), peak);
}

// Whether `value` is proportional to exp(x - shift), element by element.
static bool is_weight(batch_t *batch, MlirValue value, const char *exp, const peak_t *peak) {
  MlirOperation op = ir_producer(value);
  if (IR_IS_ANY(op, "arith.truncf", "arith.extf"))
    return is_weight(batch, ir_operand(op, 0), exp, peak);
  for (int side = 0; side < 2 && ir_is(op, "arith.mulf"); ++side)
    if (trips_walk(&batch->trips, ir_operand(op, side), COLUMNS))
      return is_weight(batch, ir_operand(op, !side), exp, peak);
  return is_decay(value, exp, peak->x, peak);
}

static bool sums_terms(batch_t *batch, MlirValue before, MlirValue kept, MlirValue terms) {
  if (!IR_EXISTS(terms)) return false;
  if (IR_SAME(kept, before)) return trips_walk(&batch->trips, terms, COLUMNS);
  MlirOperation scale = ir_producer_if(kept, "arith.mulf");
  if (!IR_EXISTS(scale) || !IR_EXISTS(partner(scale, before))) return false;
  MlirValue fade = per_row(partner(scale, before));
  const char *exp =
      IR_EXISTS(fade) && ir_is(ir_producer(fade), "math.exp2") ? "math.exp2" : "math.exp";
  for (int i = 0; i < batch->peaks.count; ++i) {
    const peak_t *peak = &batch->peaks.at[i];
    if (is_decay(fade, exp, peak->before, peak) && is_weight(batch, terms, exp, peak)) return true;
  }
  return false;
}

static bool match_sum(batch_t *batch, MlirValue before, MlirValue after) {
  MlirOperation op = ir_producer(after);
  if (ir_is(op, "td.dot"))
    return sums_terms(batch, before, ir_operand(op, 2), folded_by(batch, op, ""));
  for (int side = 0; side < 2 && ir_is(op, "arith.addf"); ++side) {
    MlirOperation fold = ir_producer_if(ir_operand(op, side), "td.reduce");
    if (sums_terms(batch, before, ir_operand(op, !side), folded_by(batch, fold, "arith.addf")))
      return true;
  }
  return false;
}

static bool match_all(batch_t *batch) {
  MlirOperation loop = batch->trips.loop;
  bool *is_peak = ARENA_NEW(batch->trips.arena, bool, ir_result_count(loop));
  for (int step = 0; step < 2 * ir_result_count(loop); ++step) {
    int i = step % ir_result_count(loop);
    MlirValue before = ir_argument(ir_body(loop, 0), i + 1);
    MlirValue after = ir_operand(ir_terminator(loop, 0), i);
    if (step == i) is_peak[i] = match_peak(batch, before, after);
    if (step > i && !is_peak[i] && !match_sum(batch, before, after)) return false;
  }
  return batch->length > 0;
}

static void put_batches_first(const batch_t *batch, int64_t step, int count) {
  MlirOperation loop = batch->trips.loop;
  ir_builder_t b = ir_builder_before(batch->trips.arena, loop);
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue to = ir_binary(&b, "arith.maxsi", ir_operand(loop, LOOP_TO), from);
  MlirValue stride = ir_int(&b, ir_type(from), step * count);
  MlirValue end = ir_sub(&b, to, ir_binary(&b, "arith.remui", ir_sub(&b, to, from), stride));
  ir_loop_t batches = ir_for_begin(&b, from, end, stride,
                                   ir_values_from(ir_operands(b.arena, loop), LOOP_FIRST_INITIAL));
  ir_values_t results = ir_for_end(&b, batches, trips_merge(&batch->trips, &b, count));
  mlirOperationSetOperand(loop, LOOP_FROM, end);
  for (int i = 0; i < results.count; ++i)
    mlirOperationSetOperand(loop, LOOP_FIRST_INITIAL + i, results.at[i]);
}

static bool is_dot(MlirOperation op) { return ir_is(op, "td.dot"); }

static void batch_loop(pass_t *pass, MlirOperation loop) {
  arena_t *arena = pass->arena;
  int64_t step = 0;
  batch_t batch = {{arena, loop, {arena}, {arena}, {arena}}};
  if (!loop_is_counted(loop) || !ir_match_int(ir_operand(loop, LOOP_STEP), &step) || step <= 0 ||
      step > INT32_MAX / BEST_LENGTH || !flow_contains(arena, loop, is_dot) ||
      flow_contains(arena, loop, flow_has_effect) || !match_all(&batch))
    return;
  // A plain sum stays in L0C, and gains nothing.
  int64_t count =
      pass_int_option(pass->settings, "batch", batch.peaks.count ? BEST_LENGTH / batch.length : 1);
  if (count < 2) return;
  put_batches_first(&batch, step, (int)count);
  pass_remark(pass, loop, "%d trips run as one", (int)count);
}

static bool batch_trips(pass_t *pass, MlirOperation function) {
  ir_ops_t loops = ir_collect(pass->arena, function, "scf.for");
  for (int i = 0; i < loops.count; ++i) batch_loop(pass, loops.at[i]);
  return true;
}

const pass_info_t pass_ascend_batch_trips = {
    "ascend-batch-trips", "Let one trip of a loop do the dots of several", batch_trips};
