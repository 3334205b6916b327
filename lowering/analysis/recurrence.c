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

static bool same_factor(MlirValue x, MlirValue y) {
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

// Takes all such factors, and adds them to `factors`.
static void take_factors(const recurrence_t *r, oriented_t *of, ir_values_t *factors) {
  for (MlirValue factor = take_factor(r, of); IR_EXISTS(factor); factor = take_factor(r, of))
    VEC_PUSH(r->trips.b.arena, factors, factor);
}

// The same for a value with a number for each row, which may be scaled between any of its views.
static void take_row_factors(const recurrence_t *r, oriented_t *of, ir_values_t *factors) {
  for (int count = -1; count < factors->count; take_factors(r, of, factors)) {
    count = factors->count;
    *of = without_views(*of);
  }
}

// Takes each of `divisors` out of `factors`. False if one is not there.
static bool cancel(ir_values_t *factors, ir_values_t divisors) {
  VEC_FOR_EACH(divisor, divisors) {
    int i = 0;
    while (i < factors->count && !same_factor(factors->at[i], divisor)) ++i;
    if (i == factors->count) return false;
    factors->at[i] = factors->at[--factors->count];
  }
  return true;
}

static ir_values_t copy_of(const recurrence_t *r, ir_values_t factors) {
  ir_values_t copy = {0};
  VEC_FOR_EACH(factor, factors) VEC_PUSH(r->trips.b.arena, &copy, factor);
  return copy;
}

static bool same_product(const recurrence_t *r, ir_values_t x, ir_values_t y) {
  x = copy_of(r, x);
  return cancel(&x, y) && x.count == 0;
}

// Only positive factors keep the greatest score the greatest.
static bool require_positive(recurrence_t *r, ir_values_t factors) {
  ir_builder_t *b = &r->trips.b;
  for (int i = 0; i < factors.count && r->must_walk; ++i) {
    MlirValue x = trips_first(&r->trips, scalar_filling(b, factors.at[i]));
    if (!IR_EXISTS(x)) return false;
    trips_require(&r->trips, ir_cmpf(b, IR_F_OGT, x, ir_float_like(b, x, 0)));
    trips_require(&r->trips, ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, INFINITY)));
  }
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
  take_row_factors(r, &of, &peak->scale);
  peak->reduce = ir_producer_if(of.value, OP_TD_REDUCE);
  op_t kind = ir_is(peak->max, OP_SELECT) ? OP_MAXNUMF : ir_kind(peak->max);
  if (!IR_EXISTS(peak->reduce) || !ir_is(scalar_combiner(peak->reduce), kind)) return false;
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

// The value that `max` raises `before` to, if it is greater; null if `max` does anything else.
static MlirValue challenger(MlirOperation max, MlirValue before) {
  if (IR_IS_ANY(max, OP_MAXNUMF, OP_MAXIMUMF)) {
    int own = IR_SAME(ir_operand(max, 1), before);
    return IR_SAME(ir_operand(max, own), before) ? ir_operand(max, !own) : IR_NO_VALUE;
  }
  // As a select, it must keep `before` against a NaN, or the next trip would start afresh.
  if (!ir_is(max, OP_SELECT) || !IR_SAME(ir_operand(max, 2), before)) return IR_NO_VALUE;
  MlirOperation compare = ir_producer_if(ir_operand(max, 0), OP_CMPF);
  int64_t predicate = ir_int_attr(compare, "predicate", 0);
  int own = predicate == IR_F_OGT || predicate == IR_F_OGE;
  bool is_maximum = (own || predicate == IR_F_OLT || predicate == IR_F_OLE) &&
                    IR_SAME(ir_operand(compare, own), before) &&
                    IR_SAME(ir_operand(compare, !own), ir_operand(max, 1));
  return is_maximum ? ir_operand(max, 1) : IR_NO_VALUE;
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
  MlirValue best = challenger(peak.max, before);
  if (!IR_EXISTS(best) || !match_reduction(r, &peak, (oriented_t){best, NO_AXIS, NO_AXIS}))
    return false;
  VEC_PUSH(r->trips.b.arena, &r->peaks, peak);
  return true;
}

// Sums.

// What an exponent subtracts from what: x, rowmax(x), m or m'.
typedef enum { NO_LEVEL, SCORES, TRIP_PEAK, OLD_PEAK, NEW_PEAK } level_t;

// exp((from - to) * rate), or the same with exp2.
typedef struct {
  op_t base;
  ir_values_t rate;
  level_t from, to;
  bool is_guarded;
} decay_t;

// How often each of these occurs in a product, less the times that it divides.
typedef struct {
  int old_sums, fades;
  int catch_ups;  // exp(rowmax(x) - m'), for weights that were taken against their trip's own peak.
  int old_totals, new_totals;  // Of the sum that this one is divided by in each trip.
} powers_t;

// What is known of the sum that is being matched.
typedef struct {
  recurrence_t *r;
  MlirValue before;
  peak_t *peak;  // NULL for a plain sum.
  decay_t fade;
  bool is_mean;  // It is kept divided by one of the peak's totals,
  int total;     // whose position this is; -1 until one is found.
  int row_axis;
  int steps;
  bool has_term;
  bool has_other_factors;  // Its terms are not the bare weights.
} sum_t;

// Which level `of` is a multiple of. The factors that it has beyond that level's are added to
// `rate`.
static level_t match_level(recurrence_t *r, peak_t *peak, oriented_t of, ir_values_t *rate,
                           bool *out_is_guarded) {
  oriented_t scores = {peak->scores, peak->row_axis, peak->axis};
  ir_values_t inner = {0};
  take_factors(r, &scores, &inner);
  take_factors(r, &of, rate);
  if (IR_SAME(of.value, scores.value) && of.row_axis == scores.row_axis && of.axis == scores.axis)
    return cancel(rate, inner) && cancel(rate, peak->scale) ? SCORES : NO_LEVEL;
  MlirValue after = loop_next(r->trips.loop, peak->position);
  double stand_in = 0;
  take_row_factors(r, &of, rate);
  *out_is_guarded = take_guard(&of, after, peak->max, &stand_in);
  take_row_factors(r, &of, rate);
  if (spreads(of, after)) return NEW_PEAK;
  if (*out_is_guarded) return NO_LEVEL;
  if (spreads(of, loop_carried(r->trips.loop, peak->position))) return OLD_PEAK;
  return spreads(of, ir_result(peak->reduce, 0)) && cancel(rate, peak->scale) ? TRIP_PEAK
                                                                              : NO_LEVEL;
}

static bool match_decay(recurrence_t *r, peak_t *peak, oriented_t of, decay_t *out_decay) {
  of = without_views(of);
  if (!IR_IS_ANY(ir_producer(of.value), OP_EXP, OP_EXP2)) return false;
  decay_t decay = {ir_kind(ir_producer(of.value))};
  oriented_t gap = operand_of(of, 0);
  take_factors(r, &gap, &decay.rate);
  MlirOperation subtraction = ir_producer_if(gap.value, OP_SUBF);
  if (!IR_EXISTS(subtraction)) return false;
  int outer_factors = decay.rate.count;
  ir_values_t rate = copy_of(r, decay.rate);
  decay.from = match_level(r, peak, operand_of(gap, 0), &rate, &(bool){false});
  decay.to = match_level(r, peak, operand_of(gap, 1), &decay.rate, &decay.is_guarded);
  if (decay.from == NO_LEVEL || decay.from >= decay.to || !same_product(r, rate, decay.rate))
    return false;
  if (decay.is_guarded && decay.rate.count == outer_factors &&
      (decay.from != SCORES || IR_SAME(ir_operand(subtraction, 0), peak->scores)))
    VEC_PUSH(r->trips.b.arena, &peak->shifts, subtraction);
  *out_decay = decay;
  return require_positive(r, decay.rate);
}

// Whether `of` decays as the sum fades, and between those levels.
static bool match_like_fade(sum_t *sum, oriented_t of, level_t from, level_t to,
                            decay_t *out_decay) {
  return match_decay(sum->r, sum->peak, of, out_decay) && out_decay->from == from &&
         out_decay->to == to && out_decay->base == sum->fade.base &&
         same_product(sum->r, out_decay->rate, sum->fade.rate);
}

static bool match_fade(sum_t *sum, oriented_t of) {
  peak_t *peak = sum->peak;
  MlirOperation loop = sum->r->trips.loop;
  double number = 0;
  // Any other stand-in would be applied once for each trip that a row stays empty.
  bool is_guarded = take_guard(&of, loop_carried(loop, peak->position), peak->max, &number);
  if (number != 0) return false;
  is_guarded |= take_guard(&of, loop_next(loop, peak->position), peak->max, &number);
  decay_t fade;
  if ((number != 0 && number != 1) || !match_decay(sum->r, peak, of, &fade) ||
      fade.from != OLD_PEAK)
    return false;
  sum->fade = fade;
  peak->may_hide_nan |= is_guarded;
  is_guarded |= fade.is_guarded;
  peak->has_safe_fade |= is_guarded;
  peak->has_bare_fade |= !is_guarded;
  return true;
}

static bool match_total(sum_t *sum, oriented_t of, int sign, powers_t *powers) {
  MlirOperation loop = sum->r->trips.loop;
  VEC_FOR_EACH(position, sum->peak->totals) {
    bool is_old = spreads(of, loop_carried(loop, position));
    if (!is_old && !spreads(of, loop_next(loop, position))) continue;
    if (sum->total >= 0 && sum->total != position) return false;
    sum->total = position;
    *(is_old ? &powers->old_totals : &powers->new_totals) += sign;
    return true;
  }
  return false;
}

// Whether `of` is a product of the things that `powers` counts. It divides if `sign` is -1.
static bool match_powers(sum_t *sum, oriented_t of, int sign, powers_t *powers) {
  if (++sum->steps > MAX_STEPS) return false;
  if (IR_SAME(of.value, sum->before)) return sign > 0 && ++powers->old_sums == 1;
  double number = 0;
  if (ir_match_float(of.value, &number)) return number == 1;
  MlirOperation op = ir_producer(of.value);
  if (match_total(sum, of, sign, powers)) return true;
  if (axes_is_view(op)) {
    int old_sums = powers->old_sums;  // Rearranged, the old sum would be another.
    return match_powers(sum, operand_of(of, 0), sign, powers) && powers->old_sums == old_sums;
  }
  if (IR_IS_ANY(op, OP_MULF, OP_DIVF))
    return match_powers(sum, operand_of(of, 0), sign, powers) &&
           match_powers(sum, operand_of(of, 1), ir_is(op, OP_DIVF) ? -sign : sign, powers);
  if (sign < 0) return false;
  if (sum->fade.from == NO_LEVEL) return match_fade(sum, of) && ++powers->fades == 1;
  return match_like_fade(sum, of, TRIP_PEAK, NEW_PEAK, &(decay_t){0}) && ++powers->catch_ups == 1;
}

// If `*of` is a product with things that `powers` counts, leaves the rest in `*of`.
static bool take_powers(sum_t *sum, oriented_t *of, powers_t *powers) {
  MlirOperation op = ir_producer(of->value);
  bool divides = ir_is(op, OP_DIVF);
  for (int side = divides; side < 2 && sum->peak && (divides || ir_is(op, OP_MULF)); ++side) {
    powers_t more = *powers;
    if (trips_variation(&sum->r->trips, ir_operand(op, side)) != VARIES_WITH_CARRIED ||
        !match_powers(sum, operand_of(*of, side), divides ? -1 : 1, &more))
      continue;
    *powers = more;
    *of = operand_of(*of, !side);
    return true;
  }
  return false;
}

// What lies between a weight and the sum.
typedef struct {
  powers_t powers;
  bool is_guarded;
} path_t;

static bool match_bare_weight(sum_t *sum, oriented_t of, path_t path) {
  powers_t powers = path.powers;
  decay_t decay;
  if (powers.old_sums || powers.old_totals || powers.new_totals != -sum->is_mean ||
      !match_like_fade(sum, of, SCORES, powers.catch_ups ? TRIP_PEAK : NEW_PEAK, &decay))
    return false;
  sum->peak->has_bare_weight |= !path.is_guarded && !decay.is_guarded;
  sum->peak->needs_full_rows |= powers.catch_ups || sum->is_mean;
  return true;
}

// Whether each element of `of` is its weight times something that is free.
static bool match_weight(sum_t *sum, oriented_t of, path_t path) {
  if (!sum->peak) return is_free(sum->r, of);
  if (++sum->steps > MAX_STEPS) return false;
  of = without_views(of);
  MlirOperation op = ir_producer(of.value);
  sum->r->rounds_weights |= ir_is(op, OP_TRUNCF);
  // An 8-bit float has too little range to hold weights that a later, greater peak makes smaller.
  // And against its trip's own peak, one weight in each trip is exact; longer trips have too few.
  if (IR_IS_ANY(op, OP_TRUNCF, OP_EXTF))
    return ir_bits(ir_type(of.value)) >= 16 && !path.powers.catch_ups &&
           match_weight(sum, operand_of(of, 0), path);
  if (take_powers(sum, &of, &path.powers)) return match_weight(sum, of, path);
  if (!IR_IS_ANY(op, OP_MULF, OP_DIVF, OP_SELECT)) return match_bare_weight(sum, of, path);
  sum->has_other_factors = true;
  for (int side = 0; !ir_is(op, OP_SELECT) && side < 1 + ir_is(op, OP_MULF); ++side) {
    if (trips_variation(&sum->r->trips, ir_operand(op, side)) == VARIES_WITH_CARRIED)
      return is_free(sum->r, operand_of(of, !side)) &&
             match_weight(sum, operand_of(of, side), path);
  }
  if (!ir_is(op, OP_SELECT)) return false;
  sum->peak->may_hide_nan = true;
  double number = 0;
  if (take_guard(&of, loop_next(sum->r->trips.loop, sum->peak->position), sum->peak->max, &number))
    return number == 0 && match_weight(sum, of, (path_t){path.powers, true});
  int kept = scalar_is_zero(ir_operand(op, 1)) ? 2 : 1;
  return scalar_is_zero(ir_operand(op, 3 - kept)) && is_free(sum->r, operand_of(of, 0)) &&
         match_weight(sum, operand_of(of, kept), path);
}

static bool match_products(sum_t *sum, oriented_t dot, powers_t powers) {
  MlirOperation op = ir_producer(dot.value);
  oriented_t factors[2] = {operand_of(dot, DOT_LHS), operand_of(dot, DOT_RHS)};
  for (int side = 0; side < 2; ++side) factors[side].axis = dot_contracted_axis(op, side);
  int weights = trips_variation(&sum->r->trips, factors[DOT_RHS].value) == VARIES_WITH_CARRIED;
  sum->r->rescales_dot |= sum->peak != NULL;
  sum->has_term = sum->has_other_factors = true;
  return match_weight(sum, factors[weights], (path_t){powers}) &&
         is_free(sum->r, factors[!weights]) && take_fold(sum->r, op, factors[weights]);
}

// Whether `of`, times `powers`, adds up weights.
static bool match_term(sum_t *sum, oriented_t of, powers_t powers) {
  if (++sum->steps > MAX_STEPS) return false;
  of = without_views(of);
  MlirOperation op = ir_producer(of.value);
  if (ir_is(op, OP_TD_DOT))
    return match_products(sum, of, powers) && (scalar_is_zero(ir_operand(op, DOT_ACC)) ||
                                               match_term(sum, operand_of(of, DOT_ACC), powers));
  if (ir_is(op, OP_ADDF))
    return match_term(sum, operand_of(of, 0), powers) && match_term(sum, operand_of(of, 1), powers);
  if (take_powers(sum, &of, &powers)) return match_term(sum, of, powers);
  sum->has_other_factors |= !ir_is(op, OP_TD_REDUCE);
  if (ir_is(op, OP_DIVF) && is_factor(sum->r, ir_operand(op, 1)))
    return match_term(sum, operand_of(of, 0), powers);
  if (IR_EXISTS(take_factor(sum->r, &of))) return match_term(sum, of, powers);
  if (!ir_is(op, OP_TD_REDUCE) || !ir_is(scalar_combiner(op), OP_ADDF)) return false;
  oriented_t weights = operand_of(of, 0);
  weights.axis = (int)ir_int_attr(op, "axis", 0);
  sum->has_term = true;
  return match_weight(sum, weights, (path_t){powers}) && take_fold(sum->r, op, weights);
}

// Whether the product or quotient of the first two operands of `op` is the old sum, faded.
static bool match_faded(sum_t *sum, MlirOperation op) {
  MlirValue value = ir_result(op, 0);
  for (int i = 0; i < sum->r->peaks.count; ++i) {
    for (int axis = NO_AXIS; axis < ir_rank(ir_type(value)); ++axis) {
      sum_t trial = {sum->r, sum->before, &sum->r->peaks.at[i], .total = -1, .row_axis = axis};
      oriented_t of = {value, axis, NO_AXIS};
      powers_t powers = {0};
      if (!match_powers(&trial, operand_of(of, 0), 1, &powers) ||
          !match_powers(&trial, operand_of(of, 1), ir_is(op, OP_DIVF) ? -1 : 1, &powers))
        continue;
      *sum = trial;
      sum->is_mean = sum->total >= 0;
      return powers.old_sums && powers.fades && !powers.catch_ups &&
             powers.old_totals == sum->is_mean && powers.new_totals == -sum->is_mean;
    }
  }
  return false;
}

// Whether arithmetic and accumulators alone lead from the old sum to `value`.
static bool holds_old_sum(sum_t *sum, MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (++sum->steps > MAX_STEPS) return false;
  if (ir_is(op, OP_TD_DOT)) return holds_old_sum(sum, ir_operand(op, DOT_ACC));
  for (int i = 0; IR_IS_ANY(op, OP_ADDF, OP_MULF, OP_DIVF, OP_FMA) && i < ir_operand_count(op); ++i)
    if (holds_old_sum(sum, ir_operand(op, i))) return true;
  return IR_SAME(value, sum->before);
}

static bool match_sum(sum_t *sum, MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (++sum->steps > MAX_STEPS) return false;
  if (ir_is(op, OP_TD_DOT))
    return match_sum(sum, ir_operand(op, DOT_ACC)) &&
           match_products(sum, (oriented_t){value, sum->row_axis, NO_AXIS}, (powers_t){0});
  if (IR_IS_ANY(op, OP_MULF, OP_DIVF)) return match_faded(sum, op);
  if (!IR_IS_ANY(op, OP_ADDF, OP_FMA)) return IR_SAME(value, sum->before);
  int term = ir_is(op, OP_FMA) ? 2 : holds_old_sum(sum, ir_operand(op, 0));
  return (term == 2 ? match_faded(sum, op) : match_sum(sum, ir_operand(op, !term))) &&
         match_term(sum, (oriented_t){ir_operand(op, term), sum->row_axis, NO_AXIS}, (powers_t){0});
}

static bool match_carried_sum(recurrence_t *r, int position) {
  sum_t sum = {r, loop_carried(r->trips.loop, position), .row_axis = NO_AXIS};
  // A narrower sum is rounded in each trip, as the kernel's author has asked.
  if (ir_bits(ir_type(sum.before)) < 32 || !match_sum(&sum, loop_next(r->trips.loop, position)))
    return false;
  if (!sum.peak) return true;
  sum.peak->may_hide_nan |= !sum.has_term;
  VEC_PUSH(r->trips.b.arena, &sum.peak->sums, position);
  if (sum.has_term && !sum.has_other_factors && !sum.is_mean)
    VEC_PUSH(r->trips.b.arena, &sum.peak->totals, position);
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
  // A mean matches only once its total has.
  VEC(int) means = {0};
  VEC_FOR_EACH(position, others)
    if (!match_carried_sum(r, position)) VEC_PUSH(arena, &means, position);
  VEC_FOR_EACH(position, means)
    if (!match_carried_sum(r, position)) return false;
  return r->length > 0;
}
