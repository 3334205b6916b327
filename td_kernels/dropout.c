// Dropout. Whether a weight is kept is a hash of the seed and its four indices, so it is the same
// on every target and for every tile size, and the backward kernels can compute it again.
#include "td_kernels/scores.h"

// The finaliser of MurmurHash3: every input bit affects every output bit.
static td_value_t mix(td_value_t x) {
  x = td_mul(td_xor(x, td_shift_right(x, 16)), 0x85ebca6b);
  x = td_mul(td_xor(x, td_shift_right(x, 13)), 0xc2b2ae35);
  return td_xor(x, td_shift_right(x, 16));
}

static td_value_t random_bits(const pairs_t *pairs) {
  const queries_t *queries = pairs->queries;
  const td_value_t *scalars = queries->sequence->f->scalars;
  td_value_t query = mix(td_xor(scalars[SCALAR_SEED_LOW], queries->sequence->index));
  query = mix(td_xor(query, queries_indices(queries, AXIS_HEAD)));
  query = mix(td_xor(query, queries_indices(queries, AXIS_TOKEN)));
  td_value_t key = mix(td_xor(scalars[SCALAR_SEED_HIGH], pairs_keys(pairs)));
  return mix(td_add(pairs_per_query(pairs, query), key));
}

td_value_t dropout_keeps(const pairs_t *pairs) {
  const frame_t *f = pairs->queries->sequence->f;
  if (frame_has(f, TENSOR_DROPOUT_MASK)) return td_ne(pairs_load(pairs, TENSOR_DROPOUT_MASK), 0);
  td_value_t keep_below = f->scalars[SCALAR_KEEP_BELOW];
  if (!td_exists(keep_below)) return keep_below;
  return td_lt(td_shift_right(random_bits(pairs), 32 - DROPOUT_BITS), keep_below);
}

td_value_t dropout_apply(td_value_t keeps, td_value_t x) {
  return td_exists(keeps) ? td_select(keeps, x, 0) : x;
}

td_value_t dropout_rescale(const frame_t *f, td_value_t x) {
  td_value_t scale = f->scalars[SCALAR_KEEP_SCALE];
  return td_exists(scale) ? td_mul(x, scale) : x;
}
