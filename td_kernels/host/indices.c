// Kernels trust sequence offsets, lengths and page numbers to form addresses, so the host reads
// and checks them first.
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "td_kernels/host/pages.h"

typedef struct {
  list_t query_offsets, key_offsets, key_lengths, page_table;
} lists_t;

// The length of a sequence in a tensor of `tokens`, which is packed if there are offsets.
static td_status_t measure(const char *name, const list_t *offsets, int64_t sequence,
                           int64_t tokens, int64_t *out_length, td_error_t *error) {
  *out_length = tokens;
  if (!tensor_is_given(offsets->tensor)) return TD_OK;
  int64_t least = 0;
  for (int64_t i = sequence; i <= sequence + 1; ++i) {
    int64_t offset = list_at(offsets, i, 0);
    if (offset < least || offset > tokens)
      return REJECT("%s[%" PRId64 "] is %" PRId64 "; it must be from %" PRId64 " to %" PRId64
                    ", as offsets cannot decrease or pass the last token",
                    name, i, offset, least, tokens);
    *out_length = offset - least;
    least = offset;
  }
  return TD_OK;
}

static td_status_t check_sequence(problem_t *p, const lists_t *lists, int64_t i,
                                  td_error_t *error) {
  const td_attention_t *a = p->attention;
  int64_t queries = 0;
  int64_t room = 0;
  RETURN_IF_ERROR(
      measure("query_offsets", &lists->query_offsets, i, a->q.shape[AXIS_TOKEN], &queries, error));
  RETURN_IF_ERROR(
      measure("key_offsets", &lists->key_offsets, i, a->k.shape[AXIS_TOKEN], &room, error));
  bool is_paged = tensor_is_given(&a->page_table);
  if (is_paged) room = min64(room * a->page_table.shape[1], MAX_LENGTH);
  int64_t new_keys = tensor_is_given(&a->query_offsets) ? queries : a->new_k.shape[AXIS_TOKEN];
  if (!tensor_is_given(&a->new_k)) new_keys = 0;
  int64_t keys = tensor_is_given(&a->key_lengths) ? list_at(&lists->key_lengths, i, 0) : room;
  if (keys < new_keys || keys > room)
    return REJECT("key_lengths[%" PRId64 "] is %" PRId64 " with %" PRId64
                  " new keys, but the cache holds from %" PRId64 " to %" PRId64,
                  i, keys, new_keys, new_keys, room);
  p->queries = max64(p->queries, queries);
  p->keys = max64(p->keys, keys);
  p->key_capacity = max64(p->key_capacity, room);
  p->new_keys = max64(p->new_keys, new_keys);
  if (!is_paged) return TD_OK;
  return pages_check(p, &lists->page_table, (lengths_t){i, queries, keys, new_keys}, error);
}

static td_status_t check_sequences(problem_t *p, const lists_t *lists, td_error_t *error) {
  const td_attention_t *a = p->attention;
  bool is_packed = tensor_is_given(&a->query_offsets);
  // Set even for an empty batch, because the masks' shapes are checked against them.
  if (!is_packed) p->queries = a->q.shape[AXIS_TOKEN];
  if (!tensor_is_given(&a->key_offsets) && !tensor_is_given(&a->key_lengths))
    p->keys = a->k.shape[AXIS_TOKEN];
  for (int64_t i = 0; i < p->sequences; ++i) RETURN_IF_ERROR(check_sequence(p, lists, i, error));
  p->covers_queries =
      !is_packed || (list_at(&lists->query_offsets, 0, 0) == 0 &&
                     list_at(&lists->query_offsets, p->sequences, 0) == a->q.shape[AXIS_TOKEN]);
  return TD_OK;
}

td_status_t problem_check_indices(td_library_t *library, td_stream_t *stream, problem_t *problem,
                                  td_error_t *error) {
  const td_attention_t *a = problem->attention;
  lists_t lists = {{&a->query_offsets}, {&a->key_offsets}, {&a->key_lengths}, {&a->page_table}};
  list_t *all[] = {&lists.query_offsets, &lists.key_offsets, &lists.key_lengths, &lists.page_table};
  td_status_t status = TD_OK;
  for (int i = 0; i < COUNT_OF(all) && status == TD_OK; ++i)
    status = list_read(library->device, stream, all[i], error);
  if (status == TD_OK) status = check_sequences(problem, &lists, error);
  for (int i = 0; i < COUNT_OF(all); ++i) free(all[i]->memory);
  return status;
}
