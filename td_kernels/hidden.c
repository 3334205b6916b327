#include "td_kernels/hidden.h"

#include <math.h>

enum { CHECKED_ROWS = 16 };

// Masks, biases and rules can hide anything. In pages, a window can begin in the middle of a block.
bool hidden_may_be_loaded(const frame_t *f) {
  return frame_has_masks(f) || frame_has(f, TENSOR_BIAS) || frame_has(f, TENSOR_RUNS) ||
         f->rules[RULE_SCORE].text ||
         (f->constants[CONSTANT_PAGE_SIZE] && f->constants[CONSTANT_BOTTOM_RIGHT] &&
          td_exists(f->scalars[SCALAR_BEHIND]));
}

// Reads the block back from memory, a few rows at a time. Summing the tile in registers would make
// its rows depend on each other, and a target could no longer divide them among its waves or cores
// in the loop that computes it.
td_value_t stored_nan(const frame_t *f, view_t view, span_t rows, constant_id_t size) {
  int step = rows.block % CHECKED_ROWS ? rows.block : CHECKED_ROWS;
  td_value_t end = td_min(td_add(rows.first, rows.block), rows.size);
  td_value_t sum = td_full(f->b, TD_DTYPE_F32, 0);
  TD_FOR(f->b, first, rows.first, end, step, &sum) {
    span_t some = {rows.axis, rows.size, first, step};
    td_value_t tile = td_cast(view_load(view, some, frame_features(f, size)), TD_DTYPE_F32);
    sum = td_add(sum, td_sum_along(td_sum_along(tile, 1), 0));
  }
  return td_ne(sum, sum);
}

td_value_t keep_rows(td_value_t keeps, td_value_t tile) {
  return td_select(td_column(keeps), tile, 0);
}

td_value_t is_finite(td_value_t tile) { return td_lt(td_abs(tile), INFINITY); }

td_value_t keep_finite(td_value_t tile) { return td_select(is_finite(tile), tile, 0); }
