// Which keys a query sees, by position alone. A query at `position` sees the keys from
// anchor - BEHIND to anchor + AHEAD, where its anchor is the start of its window block.
#include "base/numbers.h"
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
// The start of the window block that holds `position`.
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

// Padding along the rows is never stored, so only that along the columns has to be hidden, unless
// dQ is summed over the rows.
static td_value_t is_real(const pairs_t *pairs, td_value_t tokens, td_value_t keys) {
  if (!pairs->keys_are_rows) return td_lt(keys, pairs->keys->end);
  td_value_t is_query = td_lt(tokens, pairs->queries->span.size);
  bool sums_over_keys = frame_has(pairs->queries->sequence->f, TENSOR_D_Q);
  return sums_over_keys ? td_and(is_query, td_lt(keys, pairs->keys->end)) : is_query;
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

static td_value_t end_of_keys_seen(const sequence_t *sequence, td_value_t token) {
  const frame_t *f = sequence->f;
  td_value_t position = visibility_position(sequence, token);
  td_value_t end = sequence->keys;
  if (f->constants[CONSTANT_CAUSAL]) end = td_min(end, td_add(position, 1));
  if (td_exists(f->scalars[SCALAR_AHEAD])) end = td_min(end, td_add(last_visible(f, position), 1));
  return end;
}

static td_value_t first_key_seen(const sequence_t *sequence, td_value_t token) {
  return td_max(first_visible(sequence->f, visibility_position(sequence, token)), 0);
}

static td_value_t end_of_tokens_seeing(const sequence_t *sequence, td_value_t key) {
  const frame_t *f = sequence->f;
  if (!td_exists(f->scalars[SCALAR_BEHIND])) return sequence->queries;
  td_value_t end = td_add(td_add(anchor(f, key), window_block(f)), f->scalars[SCALAR_BEHIND]);
  return td_min(sequence->queries, token_at(sequence, end));
}

range_t visibility_key_slots(const queries_t *queries) {
  const sequence_t *sequence = queries->sequence;
  const frame_t *f = sequence->f;
  range_t slots = {td_full(f->b, TD_DTYPE_I32, 0),
                   keys_slot(f, end_of_keys_seen(sequence, queries_last_token(queries)))};
  if (td_exists(f->scalars[SCALAR_BEHIND]))
    slots.begin = keys_first_slot(f, first_key_seen(sequence, queries->token));
  return slots;
}

range_t visibility_query_tokens(const keys_t *keys) {
  const sequence_t *sequence = keys->sequence;
  const frame_t *f = sequence->f;
  td_value_t last_key = td_add(keys->first, keys->span.block - 1);
  range_t tokens = {td_full(f->b, TD_DTYPE_I32, 0), end_of_tokens_seeing(sequence, last_key)};
  if (f->constants[CONSTANT_CAUSAL])
    tokens.begin = td_max(tokens.begin, token_at(sequence, keys->first));
  if (td_exists(f->scalars[SCALAR_AHEAD])) {
    td_value_t block_end = td_add(anchor(f, keys->first), window_block(f) - 1);
    td_value_t first = td_sub(block_end, f->scalars[SCALAR_AHEAD]);
    tokens.begin = td_max(tokens.begin, token_at(sequence, first));
  }
  return tokens;
}

// Aligned top left, only keys at the end can go unseen; aligned bottom right, only keys at the
// start.
range_t visibility_seen_keys(const sequence_t *sequence) {
  const frame_t *f = sequence->f;
  range_t keys = {.end = sequence->keys};
  if (!f->constants[CONSTANT_BOTTOM_RIGHT])
    keys.end = end_of_keys_seen(sequence, td_sub(sequence->queries, 1));
  else if (td_exists(f->scalars[SCALAR_BEHIND]))
    keys.begin = first_key_seen(sequence, td_full(f->b, TD_DTYPE_I32, 0));
  return keys;
}

td_value_t visibility_query_end(const sequence_t *sequence) {
  if (sequence->f->constants[CONSTANT_BOTTOM_RIGHT]) return sequence->queries;
  return end_of_tokens_seeing(sequence, td_sub(sequence->keys, 1));
}
