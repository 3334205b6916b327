#include "td_kernels/host/pages.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

typedef struct {
  int64_t begin, end;
} interval_t;

static interval_t intersect(interval_t a, interval_t b) {
  return (interval_t){max64(a.begin, b.begin), min64(a.end, b.end)};
}

static int64_t block_start(int64_t position, int64_t block) {
  return position - (((position % block) + block) % block);
}

// The keys that causality and the window leave to any of the queries `tokens`. This must include
// every page that the loops of visibility.c reach.
static interval_t visible_keys(const td_attention_t *a, lengths_t sequence, interval_t tokens) {
  if (tokens.begin >= tokens.end) return (interval_t){0};
  int64_t shift = a->bottom_right ? sequence.keys - sequence.queries : 0;
  int64_t first = tokens.begin + shift;
  int64_t last = tokens.end - 1 + shift;
  int64_t block = max64(a->window_block, 1);
  interval_t keys = {0, sequence.keys};
  if (a->causal) keys.end = min64(keys.end, last + 1);
  if (a->window_right)
    keys.end = min64(keys.end, block_start(last, block) + (a->window_right * block));
  if (a->window_left)
    keys.begin = max64(0, block_start(first, block) - ((a->window_left - 1) * block));
  return keys;
}

static interval_t pages_of(const td_attention_t *a, interval_t keys) {
  if (keys.begin >= keys.end) return (interval_t){0};
  int64_t page_size = a->k.shape[AXIS_TOKEN];
  return (interval_t){keys.begin / page_size, ceil_div(keys.end, page_size)};
}

static interval_t visible_pages(const td_attention_t *a, lengths_t sequence) {
  return pages_of(a, visible_keys(a, sequence, (interval_t){0, sequence.queries}));
}

static bool is_page(const td_attention_t *a, int64_t entry) {
  return entry >= 0 && entry < a->k.shape[AXIS_BATCH];
}

static td_status_t refuse(const td_attention_t *a, const list_t *table, int64_t sequence,
                          int64_t column, td_error_t *error) {
  return REJECT("page_table[%" PRId64 "][%" PRId64 "] is %" PRId64 ", but the cache has %" PRId64
                " pages",
                sequence, column, list_at(table, sequence, column), a->k.shape[AXIS_BATCH]);
}

td_status_t pages_check(problem_t *problem, const list_t *table, lengths_t sequence,
                        td_error_t *error) {
  const td_attention_t *a = problem->attention;
  bool may_be_masked = (tensor_is_given(&a->mask) || tensor_is_given(&a->bias)) && is_page(a, 0);
  interval_t read = visible_pages(a, sequence);
  for (int64_t i = read.begin; i < read.end; ++i) {
    if (is_page(a, list_at(table, sequence.index, i))) continue;
    if (!may_be_masked) return refuse(a, table, sequence.index, i, error);
    problem->has_invalid_pages = true;
  }
  interval_t written = pages_of(a, (interval_t){sequence.keys - sequence.new_keys, sequence.keys});
  for (int64_t i = written.begin; i < written.end; ++i)
    if (!is_page(a, list_at(table, sequence.index, i)))
      return refuse(a, table, sequence.index, i, error);
  return TD_OK;
}

typedef struct {
  list_t query_offsets, key_lengths, page_table, mask, bias;
} lists_t;

static bool is_minus_infinity(const void *element, td_dtype_t dtype) {
  enum { F16_MINUS_INFINITY = 0xfc00, BF16_MINUS_INFINITY = 0xff80 };
  if (dtype == TD_DTYPE_F32) return *(const float *)element == -INFINITY;
  return *(const uint16_t *)element ==
         (dtype == TD_DTYPE_F16 ? F16_MINUS_INFINITY : BF16_MINUS_INFINITY);
}

static bool is_masked(const lists_t *lists, const int64_t *index) {
  const list_t *mask = &lists->mask;
  const list_t *bias = &lists->bias;
  return (mask->memory && *(const int8_t *)list_element(mask, index) == 0) ||
         (bias->memory && is_minus_infinity(list_element(bias, index), bias->tensor->dtype));
}

static bool is_page_seen(const problem_t *p, const lists_t *lists, lengths_t sequence,
                         int64_t column) {
  const td_attention_t *a = p->attention;
  interval_t page = {column * a->k.shape[AXIS_TOKEN], (column + 1) * a->k.shape[AXIS_TOKEN]};
  // Heads and queries that share their masks are looked at once.
  int64_t heads = problem_masks_vary(a, AXIS_HEAD) ? p->heads : min64(p->heads, 1);
  int64_t step = problem_masks_vary(a, AXIS_TOKEN) ? 1 : sequence.queries;
  for (int64_t token = 0; token < sequence.queries; token += step) {
    interval_t keys = intersect(page, visible_keys(a, sequence, (interval_t){token, token + step}));
    for (int64_t head = 0; head < heads; ++head)
      for (int64_t key = keys.begin; key < keys.end; ++key)
        if (!is_masked(lists, (int64_t[]){sequence.index, head, token, key})) return true;
  }
  return false;
}

static td_status_t fill_row(const problem_t *p, const lists_t *lists, int64_t index, int32_t *row,
                            td_error_t *error) {
  const td_attention_t *a = p->attention;
  const list_t *offsets = &lists->query_offsets;
  lengths_t sequence = {index, p->queries, list_at(&lists->key_lengths, index, 0)};
  if (tensor_is_given(offsets->tensor))
    sequence.queries = list_at(offsets, index + 1, 0) - list_at(offsets, index, 0);
  for (int64_t i = 0; i < a->page_table.shape[1]; ++i) {
    int64_t entry = list_at(&lists->page_table, index, i);
    if (!is_page(a, entry) && is_page_seen(p, lists, sequence, i))
      return refuse(a, &lists->page_table, index, i, error);
    row[i] = is_page(a, entry) ? (int32_t)entry : 0;
  }
  return TD_OK;
}

static td_status_t fill_table(const plan_t *plan, const problem_t *p, const lists_t *lists,
                              const td_tensor_t *table) {
  size_t count = (size_t)(table->shape[0] * table->shape[1]);
  int32_t *entries = calloc(count, sizeof *entries);
  if (!entries) return error_out_of_memory(plan->error);
  td_status_t status = TD_OK;
  for (int64_t i = 0; i < p->sequences && status == TD_OK; ++i)
    status = fill_row(p, lists, i, entries + (i * table->shape[1]), plan->error);
  if (status == TD_OK) status = plan_write(plan, table->data, entries, count * sizeof *entries);
  free(entries);
  return status;
}

td_tensor_t pages_replace_invalid(plan_t *plan, const problem_t *problem) {
  const td_attention_t *a = problem->attention;
  td_tensor_t table = plan_workspace(plan, 2, a->page_table.shape);
  table.dtype = TD_DTYPE_I32;  // As wide as the workspace's f32.
  lists_t lists = {
      {&a->query_offsets}, {&a->key_lengths}, {&a->page_table}, {&a->mask}, {&a->bias}};
  list_t *all[] = {&lists.query_offsets, &lists.key_lengths, &lists.page_table, &lists.mask,
                   &lists.bias};
  for (int i = 0; i < COUNT_OF(all) && plan->status == TD_OK; ++i)
    plan->status = list_read(plan->library->device, plan->stream, all[i], plan->error);
  if (plan->status == TD_OK) plan->status = fill_table(plan, problem, &lists, &table);
  for (int i = 0; i < COUNT_OF(all); ++i) free(all[i]->memory);
  return table;
}
