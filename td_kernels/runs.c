#include "td_kernels/runs.h"

range_t runs_owned(const frame_t *f, td_value_t tile, int side) {
  if (!frame_has(f, TENSOR_RUNS)) return (range_t){td_mul(tile, side)};
  td_value_t block = f->scalars[SCALAR_BLOCK];
  td_value_t tiles_in_block = ceiling_quotient(block, TD_VALUE(side));
  td_value_t start = td_mul(td_div(tile, tiles_in_block), block);
  return (range_t){td_add(start, td_mul(td_rem(tile, tiles_in_block), side)), td_add(start, block)};
}

queries_t runs_owned_queries(const sequence_t *sequence, td_value_t head, td_value_t tile) {
  range_t owned = runs_owned(sequence->f, tile, sequence->f->tiles.rows);
  queries_t queries = queries_of_head(sequence, head, owned.begin);
  if (td_exists(owned.end)) queries.span.size = td_min(queries.span.size, owned.end);
  return queries;
}

static td_value_t number_at(const runs_t *runs, td_value_t index) {
  return view_first(view_from(runs->list, AXIS_LAST, index));
}

static range_t cut_to_range(const runs_t *runs, td_value_t index_of_begin) {
  return (range_t){td_max(number_at(runs, index_of_begin), runs->range.begin),
                   td_min(number_at(runs, td_add(index_of_begin, 1)), runs->range.end)};
}

runs_t runs_of(const sequence_t *sequence, td_value_t head, td_value_t position, range_t range,
               bool shares_loop) {
  const frame_t *f = sequence->f;
  runs_t runs = {f, f->tensors[TENSOR_RUNS], range, shares_loop || !frame_has_masks(f)};
  if (!frame_has(f, TENSOR_RUNS)) return runs;
  runs.list = view_from(view_from(runs.list, AXIS_BATCH, sequence->index), AXIS_HEAD, head);
  runs.list = view_from(runs.list, AXIS_TOKEN, td_div(position, f->scalars[SCALAR_BLOCK]));
  // Splits of the keys then share only what is live.
  runs.range = cut_to_range(&runs, td_full(f->b, TD_DTYPE_I32, RUNS_BEGIN));
  return runs;
}

td_value_t run_cut(const run_t *run, td_value_t end) {
  return td_exists(run->entry) ? td_min(end, run->range.end) : end;
}

keys_t run_keys_at(const run_t *run, const sequence_t *sequence, td_value_t head, td_value_t slot) {
  keys_t keys = keys_at(sequence, head, slot);
  if (td_exists(run->entry)) keys.span.size = keys.end = run_cut(run, keys.end);
  return keys;
}

// `half` is 0 for the full run of a pair, and 1 for the partial one.
static range_t range_of(const runs_t *runs, td_value_t pair, td_value_t half) {
  return cut_to_range(runs, td_add(td_add(td_mul(pair, RUNS_PAIR_SIZE), RUNS_FIRST_PAIR), half));
}

run_t runs_enter(const runs_t *runs, td_value_t *const *variables, size_t count) {
  td_builder_t *b = runs->f->b;
  if (!td_exists(runs->list.base)) return (run_t){runs->range, .exists = true};
  td_value_t pairs = number_at(runs, td_full(b, TD_DTYPE_I32, RUNS_PAIR_COUNT));
  td_value_t trips = runs->shares_loop ? td_mul(pairs, 2) : pairs;
  td_value_t entry = td_build_enter(TD_OP_IN(b, "for", 0, trips, 1), variables, count);
  run_t run = {.entry = entry, .exists = td_exists(entry), .is_full = !runs->shares_loop};
  if (run.is_full) {
    run.range = range_of(runs, entry, TD_VALUE(0));
    return run;
  }
  td_value_t half = td_and(entry, 1);
  run.range = range_of(runs, td_shift_right(entry, 1), half);
  run.if_full = td_eq(half, 0);
  return run;
}

run_t runs_next(const runs_t *runs, const run_t *run) {
  if (run->is_full)
    return (run_t){range_of(runs, run->entry, TD_VALUE(1)), .entry = run->entry, .exists = true};
  if (td_exists(run->entry)) td_build_leave(run->entry);
  return (run_t){0};
}
