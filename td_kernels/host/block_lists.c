// From the caller's lists of live blocks to a map. Kernels never see the caller's numbers.
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "td_kernels/host/blocks.h"
#include "td_kernels/host/list.h"

// The blocks of one state.
typedef struct {
  const char *counts_name, *blocks_name;
  list_t counts, blocks;
  block_state_t state;
} listing_t;

static td_status_t check_shapes(const problem_t *p, const listing_t *l, td_error_t *error) {
  const td_tensor_t *counts = l->counts.tensor;
  if (!tensor_is_given(counts) && !tensor_is_given(l->blocks.tensor)) return TD_OK;
  int64_t rows = ceil_div(p->queries, p->attention->block_queries);
  RETURN_IF_ERROR(TENSOR_CHECK(error,
                               {l->counts_name,
                                counts,
                                TENSOR_REQUIRED | TENSOR_BROADCASTS,
                                DTYPE_SET(I32),
                                AXES("batch size", "head count", "row count"),
                                {p->sequences, p->heads, ANY_SIZE}},
                               {l->blocks_name,
                                l->blocks.tensor,
                                TENSOR_REQUIRED | TENSOR_BROADCASTS,
                                DTYPE_SET(I32),
                                AXES("batch size", "head count", "row count", "width"),
                                {p->sequences, p->heads, counts->shape[AXIS_QUERY], ANY_SIZE}}));
  if (counts->shape[AXIS_QUERY] >= rows) return TD_OK;
  return REJECT("%s must have a row for each of the %" PRId64 " blocks of queries, not %" PRId64,
                l->counts_name, rows, counts->shape[AXIS_QUERY]);
}

// `index` is [sequence, head, row, 0]. A block past the last key holds nothing, and is ignored.
static td_status_t mark_row(const block_map_t *map, const listing_t *l, int64_t *index,
                            td_error_t *error) {
  int64_t head = (index[AXIS_BATCH] * map->shape[AXIS_HEAD]) + index[AXIS_HEAD];
  uint8_t *row = blocks_row(map, head, index[AXIS_QUERY]);
  int32_t count = *(const int32_t *)list_element(&l->counts, index);
  int64_t width = l->blocks.tensor->shape[AXIS_LAST];
  if (count < 0 || count > width)
    return REJECT("%s holds %d; a count must be from 0 to %" PRId64 ", the width of %s",
                  l->counts_name, count, width, l->blocks_name);
  for (; index[AXIS_LAST] < count; ++index[AXIS_LAST]) {
    int32_t block = *(const int32_t *)list_element(&l->blocks, index);
    if (block < 0) return REJECT("%s lists the negative block %d", l->blocks_name, block);
    if (block >= map->shape[AXIS_KEY]) continue;
    if (row[block] != BLOCK_DEAD)
      return REJECT("%s lists block %d, which row %" PRId64 " already has", l->blocks_name, block,
                    index[AXIS_QUERY]);
    row[block] = (uint8_t)l->state;
  }
  return TD_OK;
}

static td_status_t mark_all(const plan_t *plan, const block_map_t *map, listing_t *l) {
  RETURN_IF_ERROR(list_read(plan->library->device, plan->stream, &l->counts, plan->error));
  RETURN_IF_ERROR(list_read(plan->library->device, plan->stream, &l->blocks, plan->error));
  if (!l->counts.memory) return TD_OK;
  for (int64_t sequence = 0; sequence < map->shape[AXIS_BATCH]; ++sequence)
    for (int64_t head = 0; head < map->shape[AXIS_HEAD]; ++head)
      for (int64_t row = 0; row < map->shape[AXIS_QUERY]; ++row)
        RETURN_IF_ERROR(mark_row(map, l, (int64_t[]){sequence, head, row, 0}, plan->error));
  return TD_OK;
}

block_map_t blocks_from_lists(plan_t *plan, const problem_t *problem) {
  const td_attention_t *a = problem->attention;
  listing_t listings[] = {
      {"partial_counts",
       "partial_blocks",
       {&a->partial_counts},
       {&a->partial_blocks},
       BLOCK_PARTIAL},
      {"full_counts", "full_blocks", {&a->full_counts}, {&a->full_blocks}, BLOCK_FULL}};
  int64_t sizes[] = {[AXIS_BATCH] = 1, [AXIS_HEAD] = 1};
  for (int i = 0; i < COUNT_OF(listings) && plan->status == TD_OK; ++i) {
    const listing_t *l = &listings[i];
    plan->status = check_shapes(problem, l, plan->error);
    for (int axis = 0; axis < COUNT_OF(sizes) && tensor_is_given(l->counts.tensor); ++axis) {
      if (l->counts.tensor->shape[axis] != 1) sizes[axis] = l->counts.tensor->shape[axis];
      if (l->blocks.tensor->shape[axis] != 1) sizes[axis] = l->blocks.tensor->shape[axis];
    }
  }
  if (plan->status != TD_OK) return (block_map_t){0};
  block_map_t map = blocks_allocate(plan, problem, sizes[AXIS_BATCH], sizes[AXIS_HEAD],
                                    a->block_queries, a->block_keys);
  for (int i = 0; i < COUNT_OF(listings) && plan->status == TD_OK; ++i) {
    plan->status = mark_all(plan, &map, &listings[i]);
    free(listings[i].counts.memory);
    free(listings[i].blocks.memory);
  }
  return map;
}
