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

// What the scores of some queries with one block of keys have in common.
typedef struct {
  td_value_t lowest, highest;
  td_value_t shared;  // The highest level that one key has for all of the queries.
} summary_t;

// Reduces along the queries first, which needs no shuffles.
static summary_t summarize(const frame_t *f, td_value_t levels, span_t queries, span_t keys) {
  td_value_t is_query = td_column(is_real(f, queries));
  td_value_t is_key = is_real(f, keys);
  td_value_t lowest = td_min_along(td_select(is_query, levels, LEVEL_PLAIN), 0);
  td_value_t highest = td_max_along(td_select(is_query, levels, LEVEL_HIDDEN), 0);
  summary_t summary = {td_min_along(td_select(is_key, lowest, LEVEL_PLAIN), 0)};
  summary.highest = td_max_along(td_select(is_key, highest, LEVEL_HIDDEN), 0);
  summary.shared = td_max_along(td_select(is_key, lowest, LEVEL_HIDDEN), 0);
  return summary;
}

static void report(view_t out, td_value_t index, td_value_t level) {
  td_scatter(view_from(out, AXIS_LAST, index).base, level);
}

void kernel_survey(frame_t *f) {
  td_value_t strip = td_program_id(f->b, 0);
  int height = f->constants[CONSTANT_ONE_ROW] ? 1 : SURVEY_ROWS;
  span_t queries = {AXIS_TOKEN, f->scalars[SCALAR_ROWS], td_mul(strip, height), height};
  span_t first_query = {AXIS_TOKEN, queries.size, queries.first, 1};
  view_t out = view_from(own_head(f, TENSOR_OUT), AXIS_TOKEN, strip);
  td_value_t best = td_full(f->b, TD_DTYPE_F32, LEVEL_HIDDEN, height, SURVEY_BLOCK);
  td_value_t best_shared = td_full(f->b, TD_DTYPE_F32, LEVEL_HIDDEN);
  TD_FOR(f->b, first, 0, f->scalars[SCALAR_COLUMNS], SURVEY_BLOCK, &best, &best_shared) {
    span_t keys = {AXIS_LAST, f->scalars[SCALAR_COLUMNS], first, SURVEY_BLOCK};
    // In a dense bias, one row shows that a block is partial. The others then matter only while
    // some query may have no bright key.
    summary_t block = summarize(f, levels_of(f, first_query, keys), first_query, keys);
    td_value_t is_partial =
        td_and(td_lt(block.lowest, LEVEL_PLAIN), td_gt(block.highest, LEVEL_FAINT));
    td_value_t is_known = td_and(is_partial, td_ge(best_shared, LEVEL_BRIGHT));
    TD_IF(td_eq(is_known, false), &block.lowest, &block.highest, &best, &best_shared) {
      td_value_t levels = levels_of(f, queries, keys);
      block = summarize(f, levels, queries, keys);
      best_shared = td_max(best_shared, block.shared);
      if (frame_has(f, TENSOR_BIAS))
        best = td_max(best, td_select(td_row(is_real(f, keys)), levels, LEVEL_HIDDEN));
    }
    td_value_t index = td_add(td_mul(td_div(first, SURVEY_BLOCK), 2), SURVEY_FIRST_BLOCK);
    report(out, index, block.lowest);
    report(out, td_add(index, 1), block.highest);
  }
  td_value_t best_of_query = td_select(is_real(f, queries), td_max_along(best, 1), LEVEL_PLAIN);
  report(out, TD_VALUE(SURVEY_DIMMEST_QUERY), td_min_along(best_of_query, 0));
}
