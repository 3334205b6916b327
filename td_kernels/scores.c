#include "td_kernels/scores.h"

#include <math.h>

td_value_t pairs_per_query(const pairs_t *pairs, td_value_t vector) {
  return pairs->keys_are_rows ? td_row(vector) : td_column(vector);
}

td_value_t pairs_keys(const pairs_t *pairs) {
  const keys_t *keys = pairs->keys;
  td_value_t positions = td_add(keys->first, td_range(keys->sequence->f->b, keys->span.block));
  return pairs->keys_are_rows ? td_column(positions) : td_row(positions);
}

span_t pairs_key_span(const pairs_t *pairs) {
  return (span_t){AXIS_LAST, pairs->keys->end, pairs->keys->first, pairs->keys->span.block};
}

td_value_t pairs_load(const pairs_t *pairs, tensor_id_t id) {
  const queries_t *queries = pairs->queries;
  td_value_t tile =
      view_load(queries_score_view(queries, id), queries->span, pairs_key_span(pairs));
  return pairs->keys_are_rows ? td_transpose(tile) : tile;
}

static td_value_t both(td_value_t x, td_value_t y) { return td_exists(x) ? td_and(x, y) : y; }

pairs_t pairs_in_run(const queries_t *queries, const keys_t *keys, bool keys_are_rows,
                     const run_t *run) {
  const frame_t *f = queries->sequence->f;
  pairs_t pairs = {queries, keys, keys_are_rows, run->is_full};
  if (run->is_full) return pairs;
  pairs.allowed = rules_mask(&pairs);
  if (frame_has(f, TENSOR_MASK))
    pairs.allowed = both(pairs.allowed, td_ne(pairs_load(&pairs, TENSOR_MASK), 0));
  if (td_exists(pairs.allowed) && td_exists(run->if_full))
    pairs.allowed = td_or(pairs.allowed, run->if_full);
  return pairs;
}

base_t scores_base(const frame_t *f) {
  return frame_has(f, TENSOR_BIAS) || f->rules[RULE_SCORE].text ? BASE_E : BASE_2;
}

static td_value_t alibi_penalty(const pairs_t *pairs, td_value_t tokens, td_value_t keys) {
  const queries_t *queries = pairs->queries;
  const sequence_t *sequence = queries->sequence;
  view_t slopes = view_from(sequence->f->tensors[TENSOR_ALIBI_SLOPES], AXIS_BATCH, sequence->index);
  td_value_t slope = queries->span.axis == AXIS_HEAD
                         ? pairs_per_query(pairs, view_load_vector(slopes, queries->span))
                         : view_first(view_from(slopes, AXIS_HEAD, queries->head));
  td_value_t distance = td_cast(td_sub(visibility_position(sequence, tokens), keys), TD_DTYPE_F32);
  return td_mul(td_mul(slope, base_unit(scores_base(sequence->f))), td_abs(distance));
}

static td_value_t pairs_tokens(const pairs_t *pairs) {
  return pairs_per_query(pairs, queries_indices(pairs->queries, AXIS_TOKEN));
}

static td_value_t hide(const pairs_t *pairs, td_value_t tokens, td_value_t keys, td_value_t s) {
  return td_select(both(pairs->allowed, visibility_mask(pairs, tokens, keys)), s, -INFINITY);
}

bool scores_are_only_scaled(const frame_t *f) {
  return scores_base(f) == BASE_2 && !td_exists(f->scalars[SCALAR_SOFT_CAP]) &&
         !frame_has(f, TENSOR_ALIBI_SLOPES);
}

td_value_t scores_unscaled(const pairs_t *pairs, td_value_t products) {
  td_value_t tokens = pairs_tokens(pairs);
  return hide(pairs, tokens, pairs_keys(pairs), products);
}

scores_t scores_from(const pairs_t *pairs, td_value_t products) {
  const frame_t *f = pairs->queries->sequence->f;
  double unit = base_unit(scores_base(f));
  td_value_t scale = f->scalars[SCALAR_SCALE];
  td_value_t cap = f->scalars[SCALAR_SOFT_CAP];
  td_value_t tokens = pairs_tokens(pairs);
  td_value_t keys = pairs_keys(pairs);

  td_value_t capped = {0};
  if (td_exists(cap)) capped = td_tanh(td_mul(products, td_div(scale, cap)));
  td_value_t s =
      td_exists(cap) ? td_mul(capped, td_mul(cap, unit)) : td_mul(products, td_mul(scale, unit));
  td_value_t ruled = f->rules[RULE_SCORE].text ? s : (td_value_t){0};
  if (td_exists(ruled)) s = rules_score(pairs, s);
  if (frame_has(f, TENSOR_ALIBI_SLOPES)) s = td_sub(s, alibi_penalty(pairs, tokens, keys));
  if (frame_has(f, TENSOR_BIAS) && !(pairs->is_full && f->constants[CONSTANT_SURVEYED])) {
    td_value_t bias = td_cast(pairs_load(pairs, TENSOR_BIAS), TD_DTYPE_F32);
    s = td_select(td_eq(bias, -INFINITY), -INFINITY, td_add(s, bias));
  }
  return (scores_t){hide(pairs, tokens, keys, s), capped, ruled};
}
