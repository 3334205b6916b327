#include "td_kernels/softmax.h"

#include <math.h>

double base_unit(base_t base) { return base == BASE_2 ? M_LOG2E : 1; }

td_value_t base_power(base_t base, td_value_t x) { return base == BASE_2 ? td_exp2(x) : td_exp(x); }

softmax_t softmax_start(td_builder_t *b, base_t base, int rows, int width) {
  softmax_t softmax = {base};
  softmax.max = td_full(b, TD_DTYPE_F32, -INFINITY, rows);
  softmax.total = td_full(b, TD_DTYPE_F32, 0, rows);
  softmax.sum = td_full(b, TD_DTYPE_F32, 0, rows, width);
  return softmax;
}

td_value_t softmax_weigh(softmax_t *softmax, td_value_t scores) {
  td_value_t max = td_max(softmax->max, td_max_along(scores, 1));
  // A row with nothing visible yet must not compute -inf - -inf.
  td_value_t shift = td_select(td_eq(max, -INFINITY), 0, max);
  td_value_t weights = base_power(softmax->base, td_sub(scores, td_column(shift)));
  td_value_t rescale = base_power(softmax->base, td_sub(softmax->max, shift));
  softmax->max = max;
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

td_value_t softmax_max(const softmax_t *softmax) {
  return td_mul(softmax->max, 1 / base_unit(softmax->base));
}

td_value_t softmax_log_sum_exp(const softmax_t *softmax) {
  return td_add(softmax_max(softmax), td_log(softmax->total));
}
