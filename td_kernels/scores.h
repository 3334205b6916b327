// Turns Q K' into scores: scale, soft cap, rules, ALiBi, bias and masks. The forward and the
// backward kernels share it.
#ifndef TDKIT_TD_KERNELS_SCORES_H
#define TDKIT_TD_KERNELS_SCORES_H

#include "td_kernels/runs.h"
#include "td_kernels/softmax.h"

// The tile of (query, key) pairs of one block of queries and one block of keys.
typedef struct {
  const queries_t *queries;
  const keys_t *keys;
  bool keys_are_rows;  // Its tiles are transposed.
  bool is_full;        // It lies in a full block.
  td_value_t allowed;  // What pairs_in_run() has found; may not exist.
} pairs_t;

// Call it before the product of queries and keys, which can then skip what the masks hide.
pairs_t pairs_in_run(const queries_t *queries, const keys_t *keys, bool keys_are_rows,
                     const run_t *run);

// A vector with an element for each query, laid out to broadcast over the tile.
td_value_t pairs_per_query(const pairs_t *pairs, td_value_t vector);
span_t pairs_key_span(const pairs_t *pairs);  // In a tensor shaped like the scores.

typedef struct {
  td_value_t values;  // In scores_base(), and -inf where hidden.
  td_value_t capped;  // With a soft cap: tanh(score / cap), for the backward pass.
  td_value_t ruled;   // With a score rule: its input, likewise.
} scores_t;

base_t scores_base(const frame_t *f);
scores_t scores_from(const pairs_t *pairs, td_value_t products);

// Whether visible scores are just the products times the scale. If so, a caller may take them
// unscaled, with -inf where hidden, and scale them later.
bool scores_are_only_scaled(const frame_t *f);
td_value_t scores_unscaled(const pairs_t *pairs, td_value_t products);

// visibility.c

// The key position that query number `token` is aligned with.
td_value_t visibility_position(const sequence_t *sequence, td_value_t token);
td_value_t visibility_mask(const pairs_t *pairs, td_value_t tokens, td_value_t keys);

// Outside these ranges causality and the window hide everything.
range_t visibility_key_slots(const queries_t *queries);
range_t visibility_query_tokens(const keys_t *keys);

// The keys that some query of the sequence sees, masks aside. `begin` does not exist if it is 0.
range_t visibility_seen_keys(const sequence_t *sequence);
// The queries from this one on are too far past the last key to see any.
td_value_t visibility_query_end(const sequence_t *sequence);

// dropout.c

// Which weights survive; no value without dropout.
td_value_t dropout_keeps(const pairs_t *pairs);
td_value_t dropout_apply(td_value_t keeps, td_value_t x);
td_value_t dropout_rescale(const frame_t *f, td_value_t x);

// rules.c. Each gives no value if its rule is absent.

td_value_t rules_score(const pairs_t *pairs, td_value_t scores);
td_value_t rules_score_slope(const pairs_t *pairs, td_value_t scores);  // Its derivative there.
td_value_t rules_mask(const pairs_t *pairs);

// For the files above.
td_value_t pairs_keys(const pairs_t *pairs);  // Their positions, laid out to broadcast.
td_value_t pairs_load(const pairs_t *pairs, tensor_id_t id);

#endif  // TDKIT_TD_KERNELS_SCORES_H
