// Where a sequence's queries and keys lie: dense or packed, in pages or not.
#ifndef TDKIT_TD_KERNELS_SEQUENCE_H
#define TDKIT_TD_KERNELS_SEQUENCE_H

#include "td_kernels/frame.h"

typedef struct {
  const frame_t *f;
  td_value_t index;
  td_value_t query_start, queries;
  td_value_t key_start, keys;
  td_value_t key_capacity;  // At least `keys`: a cache need not be full.
  td_value_t key_end;       // At most `keys`. Blocks are padded from here on.
} sequence_t;

sequence_t sequence_at(const frame_t *f, td_value_t index);

// The rows of a tile: several queries of one head or, for decode, several heads of one query.
typedef struct {
  const sequence_t *sequence;
  td_value_t head, token;  // Of the first row.
  span_t span;
} queries_t;

queries_t queries_of_head(const sequence_t *sequence, td_value_t head, td_value_t first_token);
queries_t queries_of_token(const sequence_t *sequence, td_value_t token, td_value_t first_head,
                           td_value_t head_end);

// The index of each row along AXIS_HEAD or AXIS_TOKEN: a scalar where they all share it.
td_value_t queries_indices(const queries_t *queries, int axis);
td_value_t queries_last_token(const queries_t *queries);

// For tensors shaped like q, and like lse. Storing to an absent tensor does nothing.
view_t queries_view(const queries_t *queries, tensor_id_t id);
td_value_t queries_load(const queries_t *queries, tensor_id_t id, constant_id_t size);
void queries_store(const queries_t *queries, tensor_id_t id, constant_id_t size, td_value_t tile);
td_value_t queries_load_vector(const queries_t *queries, tensor_id_t id);
void queries_store_vector(const queries_t *queries, tensor_id_t id, td_value_t vector);

// A tensor shaped like the scores, with all indices fixed but the rows' and the keys'.
view_t queries_score_view(const queries_t *queries, tensor_id_t id);

// A block of keys, which never straddles two pages.
typedef struct {
  const sequence_t *sequence;
  td_value_t head;
  td_value_t first, end;  // Positions in the sequence. From `end` on, the block is padding.
  td_value_t page;        // Its index along AXIS_BATCH.
  span_t span;
} keys_t;

// Loops over keys count slots: positions as they would be if each page were padded to a whole
// number of blocks. Without pages, a slot is a position.
td_value_t keys_slot(const frame_t *f, td_value_t position);
td_value_t keys_first_slot(const frame_t *f, td_value_t position);  // For a loop that starts there.
keys_t keys_at(const sequence_t *sequence, td_value_t head, td_value_t slot);

// A tensor shaped like k, from the start of the block's page or sequence on.
view_t keys_view(const keys_t *keys, tensor_id_t id);
td_value_t keys_load(const keys_t *keys, tensor_id_t id, constant_id_t size);

#endif  // TDKIT_TD_KERNELS_SEQUENCE_H
