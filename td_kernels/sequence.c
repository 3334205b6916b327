#include "td_kernels/sequence.h"

#include "base/numbers.h"

static td_value_t entry(const frame_t *f, tensor_id_t list, td_value_t index) {
  return view_first(view_from(f->tensors[list], 0, index));
}

static void find_tokens(const sequence_t *sequence, tensor_id_t offsets, scalar_id_t dense_length,
                        td_value_t *out_start, td_value_t *out_length) {
  const frame_t *f = sequence->f;
  if (frame_has(f, offsets)) {
    *out_start = entry(f, offsets, sequence->index);
    *out_length = td_sub(entry(f, offsets, td_add(sequence->index, 1)), *out_start);
  } else {
    *out_start = td_full(f->b, TD_DTYPE_I32, 0);
    *out_length = f->scalars[dense_length];
  }
}

sequence_t sequence_at(const frame_t *f, td_value_t index) {
  sequence_t s = {f, index};
  find_tokens(&s, TENSOR_QUERY_OFFSETS, SCALAR_QUERIES, &s.query_start, &s.queries);
  find_tokens(&s, TENSOR_KEY_OFFSETS, SCALAR_KEYS, &s.key_start, &s.key_capacity);
  s.keys = frame_has(f, TENSOR_KEY_LENGTHS) ? entry(f, TENSOR_KEY_LENGTHS, index) : s.key_capacity;
  s.key_end = s.keys;
  return s;
}

queries_t queries_of_head(const sequence_t *sequence, td_value_t head, td_value_t first_token) {
  span_t tokens = {AXIS_TOKEN, sequence->queries, first_token, sequence->f->tiles.rows};
  return (queries_t){sequence, head, first_token, tokens};
}

queries_t queries_of_token(const sequence_t *sequence, td_value_t token, td_value_t first_head,
                           td_value_t head_end) {
  span_t heads = {AXIS_HEAD, head_end, first_head, sequence->f->tiles.rows};
  return (queries_t){sequence, first_head, token, heads};
}

td_value_t queries_indices(const queries_t *queries, int axis) {
  td_value_t first = axis == AXIS_HEAD ? queries->head : queries->token;
  if (axis != queries->span.axis) return first;
  return td_add(first, td_range(queries->sequence->f->b, queries->span.block));
}

td_value_t queries_last_token(const queries_t *queries) {
  if (queries->span.axis == AXIS_HEAD) return queries->token;
  return td_sub(td_min(td_add(queries->token, queries->span.block), queries->span.size), 1);
}

view_t queries_score_view(const queries_t *queries, tensor_id_t id) {
  const sequence_t *sequence = queries->sequence;
  view_t view = view_from(sequence->f->tensors[id], AXIS_BATCH, sequence->index);
  return queries->span.axis == AXIS_HEAD ? view_from(view, AXIS_TOKEN, queries->token)
                                         : view_from(view, AXIS_HEAD, queries->head);
}

// Also right for a packed tensor, where the sequence's index meets a batch stride of 0.
view_t queries_view(const queries_t *queries, tensor_id_t id) {
  return view_from(queries_score_view(queries, id), AXIS_TOKEN, queries->sequence->query_start);
}

td_value_t queries_load(const queries_t *queries, tensor_id_t id, constant_id_t size) {
  span_t features = frame_features(queries->sequence->f, size);
  return view_load(queries_view(queries, id), queries->span, features);
}

void queries_store(const queries_t *queries, tensor_id_t id, constant_id_t size, td_value_t tile) {
  span_t features = frame_features(queries->sequence->f, size);
  view_store(queries_view(queries, id), queries->span, features, tile);
}

td_value_t queries_load_vector(const queries_t *queries, tensor_id_t id) {
  return view_load_vector(queries_view(queries, id), queries->span);
}

void queries_store_vector(const queries_t *queries, tensor_id_t id, td_value_t vector) {
  if (frame_has(queries->sequence->f, id))
    view_store_vector(queries_view(queries, id), queries->span, vector);
}

static int64_t slots_in_page(const frame_t *f) {
  return round_up(f->constants[CONSTANT_PAGE_SIZE], f->tiles.columns);
}

td_value_t keys_slot(const frame_t *f, td_value_t position) {
  int32_t page_size = f->constants[CONSTANT_PAGE_SIZE];
  if (slots_in_page(f) == page_size) return position;
  return td_add(position, td_mul(td_div(position, page_size), slots_in_page(f) - page_size));
}

// In pages, blocks have fixed places. Elsewhere a block can start at any key.
td_value_t keys_first_slot(const frame_t *f, td_value_t position) {
  if (!f->constants[CONSTANT_PAGE_SIZE]) return position;
  return td_mul(td_div(keys_slot(f, position), f->tiles.columns), f->tiles.columns);
}

keys_t keys_at(const sequence_t *sequence, td_value_t head, td_value_t slot) {
  const frame_t *f = sequence->f;
  span_t tokens = {AXIS_TOKEN, sequence->key_end, slot, f->tiles.columns};
  keys_t keys = {sequence, head, slot, sequence->key_end, sequence->index, tokens};
  if (!frame_has(f, TENSOR_PAGE_TABLE)) return keys;

  view_t pages = view_from(f->tensors[TENSOR_PAGE_TABLE], 0, sequence->index);
  int32_t page_size = f->constants[CONSTANT_PAGE_SIZE];
  if (page_size) {
    td_value_t page = td_div(slot, slots_in_page(f));
    td_value_t page_start = td_mul(page, page_size);
    pages = view_from(pages, 1, page);
    // Cut at the last live key: a weight of zero would not cancel a stale NaN.
    keys.span.size = td_min(td_sub(sequence->key_end, page_start), page_size);
    keys.span.first = slots_in_page(f) == tokens.block ? td_full(f->b, TD_DTYPE_I32, 0)
                                                       : td_rem(slot, slots_in_page(f));
    if (slots_in_page(f) != page_size) {
      keys.first = td_add(page_start, keys.span.first);
      keys.end = td_add(page_start, keys.span.size);
    }
  }
  keys.page = view_first(pages);
  return keys;
}

view_t keys_view(const keys_t *keys, tensor_id_t id) {
  view_t view = view_from(keys->sequence->f->tensors[id], AXIS_HEAD, keys->head);
  return view_from(view_from(view, AXIS_TOKEN, keys->sequence->key_start), AXIS_BATCH, keys->page);
}

td_value_t keys_load(const keys_t *keys, tensor_id_t id, constant_id_t size) {
  const frame_t *f = keys->sequence->f;
  return frame_dot_operand(f, view_load(keys_view(keys, id), keys->span, frame_features(f, size)),
                           id);
}
