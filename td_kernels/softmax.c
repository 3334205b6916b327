#include "td_kernels/softmax.h"

#include <float.h>
#include <math.h>

double base_unit(base_t base) { return base == BASE_2 ? M_LOG2E : 1; }

td_value_t base_power(base_t base, td_value_t x) { return base == BASE_2 ? td_exp2(x) : td_exp(x); }

softmax_t softmax_start(td_builder_t *b, base_t base, int rows, int width) {
  softmax_t softmax = {base};
  softmax.max = td_full(b, TD_DTYPE_F32, -INFINITY, rows);
  softmax.total = td_full(b, TD_DTYPE_F32, 0, rows);
  softmax.sum = td_full(b, TD_DTYPE_F32, 0, rows, width);
  softmax.anchor = softmax.shift = softmax.max;
  return softmax;
}

// A lazy softmax lets weights grow to 2^SLACK before it rescales.
enum { SLACK = 7 };

// A fused score * factor - shift is not 0 for the anchor itself, but what rounding took from the
// shift: up to 4 for a shift below this. Beyond it, weights could all overflow f16 or vanish. Such
// a row uses `round_factor`, whose products are exact. Scores there are at least 8 apart once
// scaled, so this changes only weights of 2^-8 or less, which one ulp of a score changes as much.
static const double HUGE_SHIFT = 0x1p27;

static td_value_t row_factors(const softmax_t *softmax) {
  if (!td_exists(softmax->round_factor)) return softmax->factor;
  td_value_t is_huge = td_ge(td_abs(softmax->anchor), td_div(HUGE_SHIFT, softmax->factor));
  return td_select(is_huge, softmax->round_factor, softmax->factor);
}

// The offset makes the cast round down, and its fraction covers the error of the logarithm.
static td_value_t power_of_two_above(td_value_t x) {
  td_value_t exponent = td_sub(td_cast(td_add(td_log2(x), 151.01), TD_DTYPE_I32), 150);
  return td_exp2(td_cast(exponent, TD_DTYPE_F32));
}

void softmax_make_lazy(softmax_t *softmax, td_value_t factor) {
  // The anchor starts finite, so that a row with nothing visible yet never computes -inf - -inf.
  softmax->anchor = td_max(softmax->max, -FLT_MAX);
  softmax->factor = td_exists(factor) ? factor : td_full(softmax->max.builder, TD_DTYPE_F32, 1);
  if (td_exists(factor)) {
    softmax->round_factor = power_of_two_above(factor);
    softmax->anchor = td_div(softmax->anchor, td_max(softmax->round_factor, 1));
  }
  softmax->shift = td_mul(softmax->anchor, row_factors(softmax));
}

static td_value_t lazy_weights(const softmax_t *softmax, td_value_t scores) {
  td_value_t scaled = td_mul(scores, td_column(row_factors(softmax)));
  return base_power(softmax->base, td_sub(scaled, td_column(softmax->shift)));
}

// This and the next give the weights of `scores`, and the factor for those of earlier ones.
static td_value_t weigh_lazily(softmax_t *softmax, td_value_t scores, td_value_t *out_rescale) {
  td_value_t top = td_max_along(scores, 1);
  td_value_t slack = td_div(SLACK * M_LN2 * base_unit(softmax->base), softmax->factor);
  td_value_t old_shift = softmax->shift;
  softmax->max = td_max(softmax->max, top);
  softmax->anchor = td_select(td_gt(td_sub(top, softmax->anchor), slack), top, softmax->anchor);
  softmax->shift = td_mul(softmax->anchor, row_factors(softmax));
  *out_rescale = base_power(softmax->base, td_sub(old_shift, softmax->shift));
  return lazy_weights(softmax, scores);
}

static td_value_t weigh_eagerly(softmax_t *softmax, td_value_t scores, td_value_t *out_rescale) {
  td_value_t max = td_max(softmax->max, td_max_along(scores, 1));
  // A row with nothing visible yet must not compute -inf - -inf.
  td_value_t shift = td_select(td_eq(max, -INFINITY), 0, max);
  td_value_t weights = base_power(softmax->base, td_sub(scores, td_column(shift)));
  *out_rescale = base_power(softmax->base, td_sub(softmax->max, shift));
  softmax->max = max;
  return weights;
}

static bool is_lazy(const softmax_t *softmax) { return td_exists(softmax->factor); }

td_value_t softmax_weigh(softmax_t *softmax, td_value_t scores) {
  td_value_t rescale;
  td_value_t weights = (is_lazy(softmax) ? weigh_lazily : weigh_eagerly)(softmax, scores, &rescale);
  softmax->total = td_add(td_mul(softmax->total, rescale), td_sum_along(weights, 1));
  softmax->sum = td_mul(softmax->sum, td_column(rescale));
  return weights;
}

td_value_t softmax_reciprocal(td_value_t total) {
  return td_select(td_eq(total, 0), 0, td_div(1, total));
}

td_value_t softmax_mean(const softmax_t *softmax) {
  return td_mul(softmax->sum, td_column(softmax_reciprocal(softmax->total)));
}

static td_value_t in_base_e(const softmax_t *softmax, td_value_t score) {
  if (is_lazy(softmax)) score = td_mul(score, softmax->factor);
  return td_mul(score, 1 / base_unit(softmax->base));
}

td_value_t softmax_max(const softmax_t *softmax) { return in_base_e(softmax, softmax->max); }

td_value_t softmax_log_sum_exp(const softmax_t *softmax) {
  td_value_t origin = in_base_e(softmax, is_lazy(softmax) ? softmax->anchor : softmax->max);
  return td_add(origin, td_log(softmax->total));
}

td_value_t softmax_total(const softmax_t *softmax) {
  if (!is_lazy(softmax)) return softmax->total;
  td_value_t heaviest = td_sum_along(lazy_weights(softmax, td_column(softmax->max)), 1);
  return td_mul(softmax->total, softmax_reciprocal(heaviest));
}
