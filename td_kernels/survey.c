// One pass over a dense mask and bias, from which the host makes a block mask.
//
// Grid: x is a strip of SURVEY_ROWS queries; y is a head; z is a sequence. The output's layout is
// in variant.h.
#include <float.h>
#include <math.h>

#include "td_kernels/frame.h"

static double lowest_finite(td_dtype_t dtype) {
  if (dtype == TD_DTYPE_F16) return -65504;
  return dtype == TD_DTYPE_BF16 ? -0x1.fep127 : -FLT_MAX;
}

static view_t own_head(const frame_t *f, tensor_id_t id) {
  view_t view = view_from(f->tensors[id], AXIS_BATCH, td_program_id(f->b, 2));
  return view_from(view, AXIS_HEAD, td_program_id(f->b, 1));
}

// In f32, which every target can reduce quickly.
static td_value_t levels_of(const frame_t *f, span_t queries, span_t keys) {
  td_value_t levels = td_full(f->b, TD_DTYPE_F32, LEVEL_PLAIN);
  if (frame_has(f, TENSOR_BIAS)) {
    td_value_t bias = td_cast(view_load(own_head(f, TENSOR_BIAS), queries, keys), TD_DTYPE_F32);
    double lowest = lowest_finite(f->tensors[TENSOR_BIAS].form.dtype);
    levels = td_select(td_eq(bias, 0), levels, LEVEL_BRIGHT);
    levels = td_select(td_gt(bias, lowest / 2), levels, LEVEL_OTHER);
    levels = td_select(td_eq(bias, lowest), LEVEL_FAINT, levels);
    levels = td_select(td_eq(bias, -INFINITY), LEVEL_HIDDEN, levels);
  }
  if (!frame_has(f, TENSOR_MASK)) return levels;
  td_value_t mask = view_load(own_head(f, TENSOR_MASK), queries, keys);
  return td_select(td_ne(mask, 0), levels, LEVEL_HIDDEN);
}

static td_value_t is_real(const frame_t *f, span_t span) {
  return td_lt(td_add(span.first, td_range(f->b, span.block)), span.size);
}

static void report(view_t out, td_value_t index, td_value_t level) {
  td_scatter(view_from(out, AXIS_LAST, index).base, level);
}

void kernel_survey(frame_t *f) {
  td_value_t strip = td_program_id(f->b, 0);
  int height = f->constants[CONSTANT_ONE_ROW] ? 1 : SURVEY_ROWS;
  span_t queries = {AXIS_TOKEN, f->scalars[SCALAR_ROWS], td_mul(strip, height), height};
  view_t out = view_from(own_head(f, TENSOR_OUT), AXIS_TOKEN, strip);
  td_value_t is_query = is_real(f, queries);
  td_value_t best_of_query = td_full(f->b, TD_DTYPE_F32, LEVEL_HIDDEN, height);
  TD_FOR(f->b, first, 0, f->scalars[SCALAR_COLUMNS], SURVEY_BLOCK, &best_of_query) {
    span_t keys = {AXIS_LAST, f->scalars[SCALAR_COLUMNS], first, SURVEY_BLOCK};
    td_value_t levels = levels_of(f, queries, keys);
    td_value_t is_key = td_row(is_real(f, keys));
    td_value_t highest = td_max_along(td_select(is_key, levels, LEVEL_HIDDEN), 1);
    td_value_t lowest = td_min_along(td_select(is_key, levels, LEVEL_PLAIN), 1);
    best_of_query = td_max(best_of_query, highest);
    td_value_t index = td_add(td_mul(td_div(first, SURVEY_BLOCK), 2), SURVEY_FIRST_BLOCK);
    report(out, index, td_min_along(td_select(is_query, lowest, LEVEL_PLAIN), 0));
    report(out, td_add(index, 1), td_max_along(td_select(is_query, highest, LEVEL_HIDDEN), 0));
  }
  report(out, TD_VALUE(SURVEY_DIMMEST_QUERY),
         td_min_along(td_select(is_query, best_of_query, LEVEL_PLAIN), 0));
}
