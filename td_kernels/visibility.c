// Which keys a query sees, by position alone. A query at `position` sees the keys from
// anchor - BEHIND to anchor + AHEAD, where its anchor is the start of its window block.
#include "support/numbers.h"
#include "td_kernels/scores.h"

td_value_t visibility_position(const sequence_t *sequence, td_value_t token) {
  if (!sequence->f->constants[CONSTANT_BOTTOM_RIGHT]) return token;
  return td_add(token, td_sub(sequence->keys, sequence->queries));
}

static td_value_t token_at(const sequence_t *sequence, td_value_t position) {
  if (!sequence->f->constants[CONSTANT_BOTTOM_RIGHT]) return position;
  return td_sub(position, td_sub(sequence->keys, sequence->queries));
}

static int64_t window_block(const frame_t *f) {
  return max64(f->constants[CONSTANT_WINDOW_BLOCK], 1);
}

// Positions are negative where there are more queries than keys, and still round down.
static td_value_t anchor(const frame_t *f, td_value_t position) {
  int64_t block = window_block(f);
  if (block == 1) return position;
  if (is_power_of_two(block)) return td_and(position, -block);
  return td_sub(position, td_rem(td_add(td_rem(position, block), block), block));
}

static td_value_t first_visible(const frame_t *f, td_value_t position) {
  return td_sub(anchor(f, position), f->scalars[SCALAR_BEHIND]);
}

static td_value_t last_visible(const frame_t *f, td_value_t position) {
  return td_add(anchor(f, position), f->scalars[SCALAR_AHEAD]);
}

// Padding along the rows is never stored, so only that along the columns has to be hidden; but a
// cache's unused keys do get a gradient, of zero.
static td_value_t is_real(const pairs_t *pairs, td_value_t tokens, td_value_t keys) {
  const sequence_t *sequence = pairs->queries->sequence;
  if (!pairs->keys_are_rows) return td_lt(keys, pairs->keys->end);
  td_value_t real = td_lt(tokens, sequence->queries);
  if (!frame_has(sequence->f, TENSOR_KEY_LENGTHS)) return real;
  return td_and(real, td_lt(keys, pairs->keys->end));
}

td_value_t visibility_mask(const pairs_t *pairs, td_value_t tokens, td_value_t keys) {
  const frame_t *f = pairs->queries->sequence->f;
  td_value_t position = visibility_position(pairs->queries->sequence, tokens);
  td_value_t visible = is_real(pairs, tokens, keys);
  if (f->constants[CONSTANT_CAUSAL]) visible = td_and(visible, td_le(keys, position));
  if (td_exists(f->scalars[SCALAR_BEHIND]))
    visible = td_and(visible, td_ge(keys, first_visible(f, position)));
  if (td_exists(f->scalars[SCALAR_AHEAD]))
    visible = td_and(visible, td_le(keys, last_visible(f, position)));
  return visible;
}

static td_value_t round_down(td_value_t x, int step) { return td_mul(td_div(x, step), step); }

range_t visibility_key_slots(const queries_t *queries) {
  const sequence_t *sequence = queries->sequence;
  const frame_t *f = sequence->f;
  range_t keys = {td_full(f->b, TD_DTYPE_I32, 0), sequence->keys};
  td_value_t first = visibility_position(sequence, queries->token);
  td_value_t last = visibility_position(sequence, queries_last_token(queries));
  if (f->constants[CONSTANT_CAUSAL]) keys.end = td_min(keys.end, td_add(last, 1));
  if (td_exists(f->scalars[SCALAR_AHEAD]))
    keys.end = td_min(keys.end, td_add(last_visible(f, last), 1));
  if (td_exists(f->scalars[SCALAR_BEHIND]))
    keys.begin = round_down(keys_slot(f, td_max(first_visible(f, first), 0)), f->tiles.columns);
  keys.end = keys_slot(f, keys.end);
  return keys;
}

range_t visibility_query_tokens(const keys_t *keys) {
  const sequence_t *sequence = keys->sequence;
  const frame_t *f = sequence->f;
  range_t tokens = {td_full(f->b, TD_DTYPE_I32, 0), sequence->queries};
  if (f->constants[CONSTANT_CAUSAL])
    tokens.begin = td_max(tokens.begin, token_at(sequence, keys->first));
  if (td_exists(f->scalars[SCALAR_AHEAD])) {
    td_value_t block_end = td_add(anchor(f, keys->first), window_block(f) - 1);
    td_value_t first = td_sub(block_end, f->scalars[SCALAR_AHEAD]);
    tokens.begin = td_max(tokens.begin, token_at(sequence, first));
  }
  if (td_exists(f->scalars[SCALAR_BEHIND])) {
    td_value_t last_key = td_add(keys->first, keys->span.block - 1);
    td_value_t end =
        td_add(td_add(anchor(f, last_key), window_block(f)), f->scalars[SCALAR_BEHIND]);
    tokens.end = td_min(tokens.end, token_at(sequence, end));
  }
  tokens.begin = round_down(tokens.begin, f->tiles.rows);
  return tokens;
}
