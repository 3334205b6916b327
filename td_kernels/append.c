// Stores new keys and values at the end of their sequences in a cache.
//
// Grid: x is a new token, addressed as a query is; y is a block of KV heads; z is a sequence.
#include "td_kernels/sequence.h"

static void copy_token(const queries_t *token, const keys_t *place, tensor_id_t from,
                       tensor_id_t to, constant_id_t size) {
  view_t cache = view_from(keys_view(place, to), AXIS_TOKEN, place->span.first);
  span_t features = frame_features(token->sequence->f, size);
  view_store(cache, token->span, features, queries_load(token, from, size));
}

void kernel_append(frame_t *f) {
  sequence_t sequence = sequence_at(f, td_program_id(f->b, 2));
  td_value_t first_head = td_mul(td_program_id(f->b, 1), f->tiles.rows);
  queries_t token =
      queries_of_token(&sequence, td_program_id(f->b, 0), first_head, f->scalars[SCALAR_HEADS]);
  TD_IF(td_lt(token.token, sequence.queries)) {
    td_value_t position = td_add(td_sub(sequence.keys, sequence.queries), token.token);
    f->tiles.columns = 1;  // Blocks of one key, whose slot is its position.
    keys_t place = keys_at(&sequence, TD_VALUE(0), position);
    copy_token(&token, &place, TENSOR_NEW_K, TENSOR_K, CONSTANT_HEAD_SIZE);
    copy_token(&token, &place, TENSOR_NEW_V, TENSOR_V, CONSTANT_VALUE_SIZE);
  }
}
