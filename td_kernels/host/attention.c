// From a checked attention problem to its launches.
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/sized.h"
#include "td_kernels/host/blocks.h"
#include "td_kernels/host/pages.h"

enum { MAX_DECODE_QUERIES = 16, MAX_DECODE_HEADS = 64 };

static void bind_sequences(launch_t *launch, const problem_t *p, int64_t dense_queries) {
  const td_attention_t *a = p->attention;
  launch_tensor(launch, TENSOR_K, a->k);
  launch_tensor(launch, TENSOR_V, a->v);
  launch_tensor(launch, TENSOR_QUERY_OFFSETS, a->query_offsets);
  launch_tensor(launch, TENSOR_KEY_OFFSETS, a->key_offsets);
  launch_tensor(launch, TENSOR_KEY_LENGTHS, a->key_lengths);
  launch_tensor(launch, TENSOR_PAGE_TABLE, a->page_table);
  if (!tensor_is_given(&a->query_offsets)) launch_int(launch, SCALAR_QUERIES, dense_queries);
  if (!tensor_is_given(&a->key_offsets)) launch_int(launch, SCALAR_KEYS, p->key_capacity);
  int32_t *constants = launch->variant.constants;
  constants[CONSTANT_HEAD_SIZE] = (int32_t)a->k.shape[AXIS_LAST];
  constants[CONSTANT_VALUE_SIZE] = (int32_t)a->v.shape[AXIS_LAST];
  if (tensor_is_given(&a->page_table) && a->page_table.shape[1] > 1)
    constants[CONSTANT_PAGE_SIZE] = (int32_t)a->k.shape[AXIS_TOKEN];
}

static void bind_visibility(launch_t *launch, const td_attention_t *a) {
  int32_t *constants = launch->variant.constants;
  int64_t block = max64(a->window_block, 1);
  int64_t most_blocks = (2 * (int64_t)MAX_LENGTH / block) + 1;  // More would hide nothing more.
  bool limits_right = a->window_right && !a->causal;
  if (a->window_left)
    launch_int(launch, SCALAR_BEHIND, (min64(a->window_left, most_blocks) - 1) * block);
  if (limits_right)
    launch_int(launch, SCALAR_AHEAD, (min64(a->window_right, most_blocks) * block) - 1);
  bool has_window = a->window_left || limits_right;
  constants[CONSTANT_CAUSAL] = a->causal;
  constants[CONSTANT_WINDOW_BLOCK] = has_window && block > 1 ? a->window_block : 0;
  constants[CONSTANT_BOTTOM_RIGHT] =
      a->bottom_right && (a->causal || has_window || tensor_is_given(&a->alibi_slopes));
}

static void bind_dropout(launch_t *launch, const td_attention_t *a) {
  if (a->dropout == 0) return;
  launch_real(launch, SCALAR_KEEP_SCALE, a->dropout < 1 ? 1 / (1 - a->dropout) : 0);
  if (tensor_is_given(&a->dropout_mask)) return;
  // The halves of SplitMix64's output, so that seeds 1, 2, 3 have nothing in common.
  uint64_t bits = a->seed + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  bits ^= bits >> 31;
  launch_int(launch, SCALAR_SEED_LOW, (int32_t)bits);
  launch_int(launch, SCALAR_SEED_HIGH, (int32_t)(bits >> 32));
  launch_int(launch, SCALAR_KEEP_BELOW, llround(ldexp(1 - a->dropout, DROPOUT_BITS)));
}

// Adds a launch of one of the kernels that compute scores.
static launch_t *add_scoring(plan_t *plan, kernel_id_t kernel, const problem_t *p) {
  const td_attention_t *a = p->attention;
  launch_t *launch = plan_add(plan, kernel);
  bind_sequences(launch, p, p->queries);
  bind_visibility(launch, a);
  bind_dropout(launch, a);
  launch_broadcast(launch, TENSOR_MASK, a->mask, p->keys);
  launch_broadcast(launch, TENSOR_BIAS, a->bias, p->keys);
  launch_broadcast(launch, TENSOR_DROPOUT_MASK, a->dropout_mask, p->keys);
  launch_broadcast(launch, TENSOR_ALIBI_SLOPES, a->alibi_slopes, p->heads);
  launch_rule(launch, RULE_SCORE, a->score_rule);
  launch_rule(launch, RULE_MASK, a->mask_rule);
  for (size_t i = 0; i < a->capture_count; ++i) launch_capture(launch, i, a->captures[i]);
  launch_tensor(launch, TENSOR_Q, a->q);
  launch_int(launch, SCALAR_GROUP, p->heads / max64(p->kv_heads, 1));
  launch_real(launch, SCALAR_SCALE,
              a->scale != 0 ? a->scale : 1 / sqrt((double)a->q.shape[AXIS_LAST]));
  if (a->soft_cap != 0) launch_real(launch, SCALAR_SOFT_CAP, a->soft_cap);
  return launch;
}

static block_map_t find_blocks(plan_t *plan, const problem_t *p) {
  return problem_has_block_mask(p->attention) ? blocks_from_lists(plan, p)
                                              : blocks_from_survey(plan, p);
}

static td_grid_t append_grid(const launch_t *launch, const tiles_t *tiles) {
  return (td_grid_t){launch->extent.x, ceil_div(launch->extent.y, tiles->rows), launch->extent.z};
}

static void add_append(plan_t *plan, const problem_t *p) {
  launch_t *launch = plan_add(plan, KERNEL_APPEND);
  bind_sequences(launch, p, p->new_keys);
  launch_tensor(launch, TENSOR_NEW_K, p->attention->new_k);
  launch_tensor(launch, TENSOR_NEW_V, p->attention->new_v);
  launch_int(launch, SCALAR_HEADS, p->kv_heads);
  launch->grid = append_grid;
  launch->extent = (td_grid_t){p->new_keys, p->kv_heads, p->sequences};
}

static td_grid_t query_grid(const launch_t *launch, const tiles_t *tiles) {
  td_grid_t grid = launch->extent;
  if (launch->variant.constants[CONSTANT_HEADS_AS_ROWS])
    grid.x *= ceil_div(launch_count(launch, SCALAR_GROUP), tiles->rows);
  else
    grid.x = blocks_count_tiles(launch, grid.x, tiles->rows);
  grid.x *= launch_count(launch, SCALAR_SPLITS);
  return grid;
}

// Decode is bound by reading the keys, so as many rows as possible should share each read. The rows
// of a tile are the queries of one head, or the heads of one KV group if there are more of those
// and they share their blocks.
static void choose_decode_rows(launch_t *launch, const problem_t *p, const block_map_t *blocks) {
  int32_t *constants = launch->variant.constants;
  int64_t group = launch_count(launch, SCALAR_GROUP);
  constants[CONSTANT_DECODE_ROWS] = MAX_DECODE_QUERIES;
  if (p->queries > group || (group > 1 && blocks->shape[AXIS_HEAD] > 1)) return;
  int32_t rows = 1;
  while (rows < min64(group, MAX_DECODE_HEADS)) rows *= 2;
  constants[CONSTANT_DECODE_ROWS] = rows;
  constants[CONSTANT_HEADS_AS_ROWS] = true;
  launch->extent.y = p->kv_heads;
}

static int64_t choose_splits(const plan_t *plan, const launch_t *launch, const problem_t *p) {
  const td_attention_t *a = p->attention;
  // The merge kernel cannot produce row_max or row_sum, and would write queries of no sequence.
  if (tensor_is_given(&a->row_max) || tensor_is_given(&a->row_sum) || !p->covers_queries) return 1;
  td_grid_t grid = launch->grid(launch, &plan->library->profile->tiles[KERNEL_FORWARD]);
  int64_t keys = p->keys;
  if (a->causal && a->window_left)
    keys = min64(keys, launch_count(launch, SCALAR_BEHIND) + p->queries);
  return plan_splits(plan, a->splits, min64(grid.x * grid.y, MAX_LENGTH) * grid.z, keys);
}

// Each split gets its own heads in a workspace [batch, splits, heads, queries, ...].
static void split_forward(plan_t *plan, launch_t *launch, const problem_t *p, int64_t splits) {
  const td_attention_t *a = p->attention;
  const int64_t *out = a->out.shape;
  int64_t shape[] = {out[AXIS_BATCH], splits, p->heads, out[AXIS_TOKEN], out[AXIS_LAST]};
  td_merge_t merge = {.out = a->out, .lse = a->lse};
  merge.parts = tensor_swap_axes(plan_workspace(plan, 5, shape), 0, 1);
  merge.part_lses = tensor_swap_axes(plan_workspace(plan, 4, shape), 0, 1);
  plan_add_merge(plan, &merge);

  int64_t joined[] = {out[AXIS_BATCH], splits * p->heads, out[AXIS_TOKEN], out[AXIS_LAST]};
  if (plan->status != TD_OK) return;
  launch_tensor(
      launch, TENSOR_OUT,
      td_dense_tensor(merge.parts.data, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 4, joined, NULL));
  launch_tensor(
      launch, TENSOR_LSE,
      td_dense_tensor(merge.part_lses.data, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 3, joined, NULL));
  launch_int(launch, SCALAR_SPLITS, splits);
  launch_int(launch, SCALAR_HEADS, p->heads);
}

static void add_forward(plan_t *plan, const problem_t *p) {
  const td_attention_t *a = p->attention;
  launch_t *launch = add_scoring(plan, KERNEL_FORWARD, p);
  launch_tensor(launch, TENSOR_OUT, a->out);
  launch_tensor(launch, TENSOR_LSE, a->lse);
  launch_tensor(launch, TENSOR_ROW_MAX, a->row_max);
  launch_tensor(launch, TENSOR_ROW_SUM, a->row_sum);
  launch->grid = query_grid;
  launch->extent = (td_grid_t){p->queries, p->heads, p->sequences};
  block_map_t blocks = find_blocks(plan, p);
  blocks_bind(plan, launch, &blocks, AXIS_QUERY);
  if (p->queries <= MAX_DECODE_QUERIES) choose_decode_rows(launch, p, &blocks);
  free(blocks.states);
  int64_t splits = choose_splits(plan, launch, p);
  if (splits > 1) split_forward(plan, launch, p, splits);
}

td_status_t td_attention(td_library_t *library, td_stream_t *stream,
                         const td_attention_t *attention, td_error_t *error) {
  td_attention_t a;
  problem_t problem;
  plan_t plan;
  RETURN_IF_ERROR(SIZED_READ(td_attention_t, attention, &a, error));
  RETURN_IF_ERROR(problem_check(library, stream, &a, &problem, error));
  RETURN_IF_ERROR(plan_start(&plan, library, stream, error));
  if (problem.has_invalid_pages) a.page_table = pages_replace_invalid(&plan, &problem);
  if (problem.new_keys) add_append(&plan, &problem);
  add_forward(&plan, &problem);
  return plan_run(&plan);
}

static launch_t *add_backward(plan_t *plan, kernel_id_t kernel, const problem_t *p,
                              td_tensor_t d_out, td_tensor_t delta) {
  const td_attention_t *a = p->attention;
  launch_t *launch = add_scoring(plan, kernel, p);
  launch_tensor(launch, TENSOR_D_OUT, d_out);
  launch_tensor(launch, TENSOR_DELTA, delta);
  // Prefer the maximum and the sum: when the maximum is huge, their log-sum-exp rounds the sum
  // away.
  if (tensor_is_given(&a->row_max) && tensor_is_given(&a->row_sum)) {
    launch_tensor(launch, TENSOR_ROW_MAX, a->row_max);
    launch_tensor(launch, TENSOR_ROW_SUM, a->row_sum);
  } else {
    launch_tensor(launch, TENSOR_LSE, a->lse);
  }
  return launch;
}

static td_grid_t key_grid(const launch_t *launch, const tiles_t *tiles) {
  td_grid_t grid = launch->extent;
  grid.x = blocks_count_tiles(launch, grid.x, tiles->columns);
  return grid;
}

static void add_two_passes(plan_t *plan, const problem_t *p, const td_gradients_t *g,
                           td_tensor_t delta) {
  launch_t *queries = add_backward(plan, KERNEL_BACKWARD_QUERIES, p, g->d_out, delta);
  launch_tensor(queries, TENSOR_OUT, p->attention->out);
  launch_tensor(queries, TENSOR_D_LSE, g->d_lse);
  launch_tensor(queries, TENSOR_D_Q, g->d_q);
  launch_tensor(queries, TENSOR_D_BIAS, g->d_bias);
  queries->grid = query_grid;
  queries->extent = (td_grid_t){p->queries, p->heads, p->sequences};

  launch_t *keys = add_backward(plan, KERNEL_BACKWARD_KEYS, p, g->d_out, delta);
  launch_tensor(keys, TENSOR_D_K, g->d_k);
  launch_tensor(keys, TENSOR_D_V, g->d_v);
  keys->grid = key_grid;
  keys->extent = (td_grid_t){p->key_capacity, p->kv_heads, p->sequences};

  // The gradient of the bias has to be written in every block.
  block_map_t blocks = tensor_is_given(&g->d_bias) ? (block_map_t){0} : find_blocks(plan, p);
  blocks_bind(plan, queries, &blocks, AXIS_QUERY);
  blocks_bind(plan, keys, &blocks, AXIS_KEY);
  free(blocks.states);
}

// One pass takes five products for two passes' seven, but has only a program for each KV head.
static bool suits_one_pass(const plan_t *plan, const problem_t *p) {
  const td_attention_t *a = p->attention;
  // Which kernels a bundle needs must not depend on the machine.
  if (!plan->library->profile->sums_in_memory || plan->library->is_bundle) return false;
  if (tensor_is_given(&a->mask) || tensor_is_given(&a->bias) || a->score_rule || a->mask_rule ||
      problem_has_block_mask(a))
    return false;
  int64_t equal_programs = p->kv_heads * (tensor_is_given(&a->query_offsets) ? 1 : p->sequences);
  int64_t workers = td_device_concurrency(plan->library->device);
  return 5 * round_up(equal_programs, workers) < 7 * equal_programs;
}

static td_grid_t whole_grid(const launch_t *launch, const tiles_t *tiles) {
  (void)tiles;
  return launch->extent;
}

static void add_one_pass(plan_t *plan, const problem_t *p, const td_gradients_t *g,
                         td_tensor_t delta) {
  launch_t *launch = add_backward(plan, KERNEL_BACKWARD_KEYS, p, g->d_out, delta);
  launch_tensor(launch, TENSOR_OUT, p->attention->out);
  launch_tensor(launch, TENSOR_D_LSE, g->d_lse);
  launch_tensor(launch, TENSOR_D_Q, g->d_q);
  launch_tensor(launch, TENSOR_D_K, g->d_k);
  launch_tensor(launch, TENSOR_D_V, g->d_v);
  if (g->d_q.dtype != TD_DTYPE_F32)
    launch_tensor(launch, TENSOR_D_Q_SUMS, plan_workspace(plan, 4, g->d_q.shape));
  launch->grid = whole_grid;
  launch->extent = (td_grid_t){1, p->kv_heads, p->sequences};
}

td_status_t td_attention_backward(td_library_t *library, td_stream_t *stream,
                                  const td_attention_t *attention, const td_gradients_t *gradients,
                                  td_error_t *error) {
  td_attention_t a;
  td_gradients_t g;
  problem_t p;
  plan_t plan;
  RETURN_IF_ERROR(SIZED_READ(td_attention_t, attention, &a, error));
  RETURN_IF_ERROR(SIZED_READ(td_gradients_t, gradients, &g, error));
  RETURN_IF_ERROR(problem_check(library, stream, &a, &p, error));
  RETURN_IF_ERROR(problem_check_gradients(&p, &g, error));
  RETURN_IF_ERROR(plan_start(&plan, library, stream, error));
  td_tensor_t delta = plan_workspace(&plan, 3, a.q.shape);
  (suits_one_pass(&plan, &p) ? add_one_pass : add_two_passes)(&plan, &p, &g, delta);
  return plan_run(&plan);
}
