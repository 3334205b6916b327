#include "lowering/analysis/recurrence.h"

#include <math.h>

#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"

enum {
  MAX_OPS = 2048,   // Of a body, which is followed recursively.
  MAX_STEPS = 256,  // Of the search through one sum, which tries both sides of each op.
};

// A value, with the axes that the rows and the terms lie along in it, or NO_AXIS.
typedef struct {
  MlirValue value;
  int row_axis, axis;
} oriented_t;

static oriented_t operand_of(oriented_t of, int operand) {
  MlirOperation op = ir_producer(of.value);
  return (oriented_t){ir_operand(op, operand), axes_to_operand(op, operand, of.row_axis),
                      axes_to_operand(op, operand, of.axis)};
}

static oriented_t without_views(oriented_t of) {
  while (axes_is_view(ir_producer(of.value))) of = operand_of(of, 0);
  return of;
}

// Whether `of` repeats along each row that row's element of the vector `per_row`.
static bool spreads(oriented_t of, MlirValue per_row) {
  of = without_views(of);
  return IR_SAME(of.value, per_row) &&
         (of.row_axis != NO_AXIS || ir_element_count(ir_type(per_row)) == 1);
}

// The one axis other than `except` that is longer than 1; NO_AXIS if there is none.
static int long_axis(MlirType type, int except) {
  for (int axis = 0; axis < ir_rank(type); ++axis)
    if (axis != except && ir_size(type, axis) > 1) return axis;
  return NO_AXIS;
}

static MlirValue filling(MlirValue value) {
  return without_views((oriented_t){value, NO_AXIS, NO_AXIS}).value;
}

// Whether `value` is one number, the same in every trip.
static bool is_factor(const recurrence_t *r, MlirValue value) {
  return trips_variation(&r->trips, value) == VARIES_NEVER &&
         (IR_EXISTS(ir_constant_of(filling(value))) || ir_rank(ir_type(filling(value))) == 0);
}

// Null stands for 1.
static bool same_factor(MlirValue x, MlirValue y) {
  if (!IR_EXISTS(x) || !IR_EXISTS(y)) return IR_SAME(x, y);
  MlirAttribute number = ir_constant_of(filling(x));
  return IR_SAME(filling(x), filling(y)) ||
         (IR_EXISTS(number) && IR_SAME(number, ir_constant_of(filling(y))));
}

// If `*of` is a product with a factor, returns that and leaves the rest in `*of`; else null.
static MlirValue take_factor(const recurrence_t *r, oriented_t *of) {
  MlirOperation op = ir_producer_if(of->value, OP_MULF);
  for (int side = 0; side < 2 && IR_EXISTS(op); ++side) {
    if (!is_factor(r, ir_operand(op, side))) continue;
    *of = operand_of(*of, !side);
    return ir_operand(op, side);
  }
  return IR_NO_VALUE;
}

// Only a positive factor keeps the greatest score the greatest.
static bool require_positive(recurrence_t *r, MlirValue factor) {
  if (!IR_EXISTS(factor) || !r->must_walk) return true;
  ir_builder_t *b = &r->trips.b;
  MlirValue x = trips_first(&r->trips, scalar_filling(b, factor));
  if (!IR_EXISTS(x)) return false;
  trips_require(&r->trips, ir_cmpf(b, IR_F_OGT, x, ir_float_like(b, x, 0)));
  trips_require(&r->trips, ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, INFINITY)));
  return true;
}

// Whether `of` can take part in a longer trip without regard to the carried values.
static bool is_free(recurrence_t *r, oriented_t of) {
  if (r->must_walk) return trips_walk(&r->trips, of.value, of.axis);
  return trips_variation(&r->trips, of.value) != VARIES_WITH_CARRIED;
}

static bool take_fold(recurrence_t *r, MlirOperation op, oriented_t terms) {
  if (trips_variation(&r->trips, ir_result(op, 0)) == VARIES_NEVER) return false;
  trips_fold(&r->trips, op);
  r->length = max64(r->length, ir_size(ir_type(terms.value), terms.axis));
  return true;
}

// Guards.

// If `*of` is a select that gives a finite number in the rows where `peak` is minus infinity, sets
// `*out_number` to that and leaves the other choice in `*of`. `max` is the op that raises the peak.
static bool take_guard(oriented_t *of, MlirValue peak, MlirOperation max, double *out_number) {
  oriented_t select = without_views(*of);
  MlirOperation op = ir_producer_if(select.value, OP_SELECT);
  if (!IR_EXISTS(op)) return false;
  oriented_t test = without_views(operand_of(select, 0));
  MlirOperation compare = ir_producer_if(test.value, OP_CMPF);
  double limit = 0;
  if (!IR_EXISTS(compare) || !spreads(operand_of(test, 0), peak) ||
      !ir_match_float(ir_operand(compare, 1), &limit) || limit != -INFINITY)
    return false;
  int64_t predicate = ir_int_attr(compare, "predicate", 0);
  // The ordered tests take a NaN for an empty row, which only maxnumf rules out.
  bool tests_others = predicate == IR_F_UNE ||
                      (ir_is(max, OP_MAXNUMF) && (predicate == IR_F_OGT || predicate == IR_F_ONE));
  if ((predicate != IR_F_OEQ && !tests_others) ||
      !ir_match_float(ir_operand(op, 1 + tests_others), out_number) || !isfinite(*out_number))
    return false;
  *of = operand_of(select, 2 - tests_others);
  return true;
}

// Peaks.

static bool match_reduction(recurrence_t *r, peak_t *peak, oriented_t of) {
  of = without_views(of);
  peak->scale = take_factor(r, &of);
  peak->reduce = ir_producer_if(without_views(of).value, OP_TD_REDUCE);
  if (!IR_EXISTS(peak->reduce) || !ir_is(scalar_combiner(peak->reduce), ir_kind(peak->max)))
    return false;
  peak->scores = ir_operand(peak->reduce, 0);
  peak->axis = (int)ir_int_attr(peak->reduce, "axis", 0);
  MlirType type = ir_type(peak->scores);
  peak->row_axis = long_axis(type, peak->axis);
  int64_t rows = ir_size(type, peak->row_axis);
  oriented_t scores = {peak->scores, peak->row_axis, peak->axis};
  return ir_element_count(type) == rows * ir_size(type, peak->axis) &&
         ir_element_count(ir_type(ir_result(peak->max, 0))) == rows && is_free(r, scores) &&
         require_positive(r, peak->scale) && take_fold(r, peak->reduce, scores);
}

static bool match_peak(recurrence_t *r, int position) {
  MlirValue before = loop_carried(r->trips.loop, position);
  MlirValue next = loop_next(r->trips.loop, position);
  if (!ir_is_float(ir_type(next)) || ir_bits(ir_type(next)) < 32) return false;
  peak_t peak = {position, .max = ir_producer(next)};
  for (int side = 1; side <= 2 && ir_is(ir_producer(next), OP_SELECT); ++side) {
    MlirValue choice = ir_operand(ir_producer(next), side);
    oriented_t of = {next, long_axis(ir_type(next), NO_AXIS), NO_AXIS};
    double stand_in = 0;
    if (!take_guard(&of, choice, ir_producer(choice), &stand_in) || !IR_SAME(of.value, choice))
      continue;
    peak.max = ir_producer(choice);
    peak.carries_guard = true;
  }
  if (!IR_IS_ANY(peak.max, OP_MAXNUMF, OP_MAXIMUMF)) return false;
  int own = IR_SAME(ir_operand(peak.max, 1), before);
  if (!IR_SAME(ir_operand(peak.max, own), before) ||
      !match_reduction(r, &peak, (oriented_t){ir_operand(peak.max, !own), NO_AXIS, NO_AXIS}))
    return false;
  VEC_PUSH(r->trips.b.arena, &r->peaks, peak);
  return true;
}

// Sums.

// exp((from - peak) * factor), or the same with exp2.
typedef struct {
  op_t base;
  MlirValue factor;
  oriented_t from;
  bool is_guarded;
} decay_t;

// What is known of the sum that is being matched.
typedef struct {
  recurrence_t *r;
  MlirValue before;
  peak_t *peak;  // NULL for a plain sum.
  decay_t fade;
  int row_axis;
  int steps;
  bool has_term;
} sum_t;

static bool match_decay(recurrence_t *r, peak_t *peak, oriented_t of, decay_t *out_decay) {
  of = without_views(of);
  if (!IR_IS_ANY(ir_producer(of.value), OP_EXP, OP_EXP2)) return false;
  oriented_t gap = operand_of(of, 0);
  *out_decay = (decay_t){ir_kind(ir_producer(of.value)), take_factor(r, &gap)};
  if (!ir_is(ir_producer(gap.value), OP_SUBF)) return false;
  out_decay->from = operand_of(gap, 0);
  MlirValue after = loop_next(r->trips.loop, peak->position);
  oriented_t shift = operand_of(gap, 1);
  double stand_in = 0;
  out_decay->is_guarded = take_guard(&shift, after, peak->max, &stand_in);
  if (!spreads(shift, after)) return false;
  if (out_decay->is_guarded) VEC_PUSH(r->trips.b.arena, &peak->shifts, ir_producer(gap.value));
  return require_positive(r, out_decay->factor);
}

static bool match_fade(sum_t *sum, peak_t *peak, oriented_t of) {
  MlirOperation loop = sum->r->trips.loop;
  MlirValue before = loop_carried(loop, peak->position);
  double number = 0;
  // Any other stand-in would be applied once for each trip that a row stays empty.
  bool is_guarded = take_guard(&of, before, peak->max, &number);
  if (number != 0) return false;
  is_guarded |= take_guard(&of, loop_next(loop, peak->position), peak->max, &number);
  if ((number != 0 && number != 1) || !match_decay(sum->r, peak, of, &sum->fade) ||
      !spreads(sum->fade.from, before))
    return false;
  peak->may_hide_nan |= is_guarded;
  is_guarded |= sum->fade.is_guarded;
  peak->has_safe_fade |= is_guarded;
  peak->has_bare_fade |= !is_guarded;
  sum->peak = peak;
  return true;
}

static bool match_bare_weight(sum_t *sum, oriented_t of, bool is_guarded) {
  peak_t *peak = sum->peak;
  decay_t decay;
  if (!match_decay(sum->r, peak, of, &decay) || decay.base != sum->fade.base ||
      !same_factor(decay.factor, sum->fade.factor))
    return false;
  oriented_t x = decay.from;
  if (IR_EXISTS(peak->scale) && !same_factor(take_factor(sum->r, &x), peak->scale)) return false;
  peak->has_bare_weight |= !is_guarded && !decay.is_guarded;
  return IR_SAME(x.value, peak->scores) && x.row_axis == peak->row_axis && x.axis == peak->axis;
}

// Whether each element of `of` is its weight times something that is free.
static bool match_weight(sum_t *sum, oriented_t of, bool is_guarded) {
  if (!sum->peak) return is_free(sum->r, of);
  if (++sum->steps > MAX_STEPS) return false;
  of = without_views(of);
  MlirOperation op = ir_producer(of.value);
  sum->r->rounds_weights |= ir_is(op, OP_TRUNCF);
  // An 8-bit float has too little range to hold weights that a later, greater peak makes smaller.
  if (IR_IS_ANY(op, OP_TRUNCF, OP_EXTF))
    return ir_bits(ir_type(of.value)) >= 16 && match_weight(sum, operand_of(of, 0), is_guarded);
  for (int side = 0; IR_IS_ANY(op, OP_MULF, OP_DIVF) && side < 1 + ir_is(op, OP_MULF); ++side) {
    if (trips_variation(&sum->r->trips, ir_operand(op, side)) == VARIES_WITH_CARRIED)
      return is_free(sum->r, operand_of(of, !side)) &&
             match_weight(sum, operand_of(of, side), is_guarded);
  }
  if (!ir_is(op, OP_SELECT)) return match_bare_weight(sum, of, is_guarded);
  sum->peak->may_hide_nan = true;
  double number = 0;
  if (take_guard(&of, loop_next(sum->r->trips.loop, sum->peak->position), sum->peak->max, &number))
    return number == 0 && match_weight(sum, of, true);
  int kept = scalar_is_zero(ir_operand(op, 1)) ? 2 : 1;
  return scalar_is_zero(ir_operand(op, 3 - kept)) && is_free(sum->r, operand_of(of, 0)) &&
         match_weight(sum, operand_of(of, kept), is_guarded);
}

static bool match_products(sum_t *sum, oriented_t dot) {
  MlirOperation op = ir_producer(dot.value);
  oriented_t factors[2] = {operand_of(dot, DOT_LHS), operand_of(dot, DOT_RHS)};
  for (int side = 0; side < 2; ++side) factors[side].axis = dot_contracted_axis(op, side);
  int weights = trips_variation(&sum->r->trips, factors[DOT_RHS].value) == VARIES_WITH_CARRIED;
  sum->r->rescales_dot |= sum->peak != NULL;
  sum->has_term = true;
  return match_weight(sum, factors[weights], false) && is_free(sum->r, factors[!weights]) &&
         take_fold(sum->r, op, factors[weights]);
}

// Whether `of` adds up weights.
static bool match_term(sum_t *sum, oriented_t of) {
  if (++sum->steps > MAX_STEPS) return false;
  of = without_views(of);
  MlirOperation op = ir_producer(of.value);
  if (ir_is(op, OP_TD_DOT))
    return match_products(sum, of) &&
           (scalar_is_zero(ir_operand(op, DOT_ACC)) || match_term(sum, operand_of(of, DOT_ACC)));
  if (ir_is(op, OP_ADDF))
    return match_term(sum, operand_of(of, 0)) && match_term(sum, operand_of(of, 1));
  if (ir_is(op, OP_DIVF) && is_factor(sum->r, ir_operand(op, 1)))
    return match_term(sum, operand_of(of, 0));
  if (IR_EXISTS(take_factor(sum->r, &of))) return match_term(sum, of);
  if (!ir_is(op, OP_TD_REDUCE) || !ir_is(scalar_combiner(op), OP_ADDF)) return false;
  oriented_t weights = operand_of(of, 0);
  weights.axis = (int)ir_int_attr(op, "axis", 0);
  sum->has_term = true;
  return match_weight(sum, weights, false) && take_fold(sum->r, op, weights);
}

// Whether `value` is the old sum, as it is or faded.
static bool match_kept(sum_t *sum, MlirValue value) {
  if (IR_SAME(value, sum->before)) return true;
  MlirOperation op = ir_producer_if(value, OP_MULF);
  int own = IR_EXISTS(op) && IR_SAME(ir_operand(op, 1), sum->before);
  if (!IR_EXISTS(op) || !IR_SAME(ir_operand(op, own), sum->before)) return false;
  for (int i = 0; i < sum->r->peaks.count; ++i) {
    for (int axis = NO_AXIS; axis < ir_rank(ir_type(value)); ++axis) {
      if (!match_fade(sum, &sum->r->peaks.at[i], (oriented_t){ir_operand(op, !own), axis, NO_AXIS}))
        continue;
      sum->row_axis = axis;
      return true;
    }
  }
  return false;
}

// Whether additions and accumulators alone lead from the old sum to `value`.
static bool holds_old_sum(sum_t *sum, MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (++sum->steps > MAX_STEPS) return false;
  if (ir_is(op, OP_TD_DOT)) return holds_old_sum(sum, ir_operand(op, DOT_ACC));
  if (ir_is(op, OP_ADDF))
    return holds_old_sum(sum, ir_operand(op, 0)) || holds_old_sum(sum, ir_operand(op, 1));
  if (!ir_is(op, OP_MULF)) return IR_SAME(value, sum->before);
  return IR_SAME(ir_operand(op, 0), sum->before) || IR_SAME(ir_operand(op, 1), sum->before);
}

static bool match_sum(sum_t *sum, MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (++sum->steps > MAX_STEPS) return false;
  if (ir_is(op, OP_TD_DOT))
    return match_sum(sum, ir_operand(op, DOT_ACC)) &&
           match_products(sum, (oriented_t){value, sum->row_axis, NO_AXIS});
  if (!ir_is(op, OP_ADDF)) return match_kept(sum, value);
  int own = !holds_old_sum(sum, ir_operand(op, 0));
  return match_sum(sum, ir_operand(op, own)) &&
         match_term(sum, (oriented_t){ir_operand(op, !own), sum->row_axis, NO_AXIS});
}

static bool match_carried_sum(recurrence_t *r, int position) {
  sum_t sum = {r, loop_carried(r->trips.loop, position), .row_axis = NO_AXIS};
  // A narrower sum is rounded in each trip, as the kernel's author has asked.
  if (ir_bits(ir_type(sum.before)) < 32 || !match_sum(&sum, loop_next(r->trips.loop, position)))
    return false;
  if (!sum.peak) return true;
  sum.peak->may_hide_nan |= !sum.has_term;
  VEC_PUSH(r->trips.b.arena, &sum.peak->sums, position);
  return true;
}

static bool has_effect(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) || ir_has_attr(op, ACCESS_VOLATILE) ||
         IR_IS_ANY(op, OP_TD_ASSERT, OP_TD_PRINT, OP_TD_BARRIER);
}

bool recurrence_match(arena_t *arena, MlirOperation loop, bool must_walk,
                      recurrence_t *out_recurrence) {
  if (!loop_is_counted(loop) || ir_collect(arena, loop, OP_ANY).count > MAX_OPS ||
      flow_contains(arena, loop, has_effect))
    return false;
  recurrence_t *r = out_recurrence;
  *r = (recurrence_t){trips_of(arena, loop), must_walk};
  VEC(int) others = {0};
  for (int i = 0; i < ir_result_count(loop); ++i)
    if (!match_peak(r, i)) VEC_PUSH(arena, &others, i);
  VEC_FOR_EACH(position, others)
    if (!match_carried_sum(r, position)) return false;
  return r->length > 0;
}
