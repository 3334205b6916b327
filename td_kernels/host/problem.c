#include "td_kernels/host/problem.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MAX_FEATURES = 4096, MAX_WINDOW_BLOCK = 1 << 20 };

#define SHAPE_OF(tensor) \
  {(tensor).shape[0], (tensor).shape[1], (tensor).shape[2], (tensor).shape[3]}

// Fails with the message unless `condition` holds.
#define REQUIRE(condition, ...)                   \
  do {                                            \
    if (!(condition)) return REJECT(__VA_ARGS__); \
  } while (0)

bool problem_has_lengths(const problem_t *problem) {
  const td_attention_t *a = problem->attention;
  return tensor_is_given(&a->query_offsets) || tensor_is_given(&a->key_offsets) ||
         tensor_is_given(&a->key_lengths);
}

bool problem_has_block_mask(const td_attention_t *a) {
  return tensor_is_given(&a->partial_counts) || tensor_is_given(&a->partial_blocks) ||
         tensor_is_given(&a->full_counts) || tensor_is_given(&a->full_blocks);
}

bool problem_masks_vary(const td_attention_t *a, int axis) {
  return (tensor_is_given(&a->mask) && a->mask.shape[axis] > 1 && a->mask.strides[axis]) ||
         (tensor_is_given(&a->bias) && a->bias.shape[axis] > 1 && a->bias.strides[axis]);
}

static td_status_t check_numbers(const td_attention_t *a, td_error_t *error) {
  REQUIRE(fabs(a->scale) <= FLT_MAX, "scale must be finite, not %g", a->scale);
  REQUIRE(a->soft_cap == 0 || (a->soft_cap >= FLT_MIN && a->soft_cap <= FLT_MAX / 2),
          "soft_cap must be finite and not negative, not %g", a->soft_cap);
  REQUIRE(a->dropout >= 0 && a->dropout <= 1, "dropout must be from 0 to 1, not %g", a->dropout);
  REQUIRE(a->window_left >= 0, "window_left is negative; 0 means no limit");
  REQUIRE(a->window_right >= 0, "window_right is negative; 0 means no limit");
  REQUIRE(a->window_block >= 0 && a->window_block <= MAX_WINDOW_BLOCK,
          "window_block must be from 0 to %d, not %d", MAX_WINDOW_BLOCK, a->window_block);
  REQUIRE(a->splits >= 0, "splits is negative");
  return TD_OK;
}

static td_status_t check_combination(const td_attention_t *a, td_error_t *error) {
  bool has_lengths = tensor_is_given(&a->key_lengths);
  bool is_paged = tensor_is_given(&a->page_table);
  REQUIRE(!is_paged || has_lengths, "page_table needs key_lengths");
  REQUIRE(!is_paged || !tensor_is_given(&a->key_offsets), "page_table excludes key_offsets");
  REQUIRE(tensor_is_given(&a->new_k) == tensor_is_given(&a->new_v), "new_k and new_v go together");
  REQUIRE(!tensor_is_given(&a->new_k) || has_lengths, "new_k needs key_lengths");
  if (!problem_has_block_mask(a)) return TD_OK;
  REQUIRE(a->block_queries > 0 && a->block_keys > 0,
          "a block mask needs positive block_queries and block_keys, not %d and %d",
          a->block_queries, a->block_keys);
  return is_paged ? error_set(error, TD_UNSUPPORTED, "a block mask excludes page_table") : TD_OK;
}

static td_status_t check_captures(const td_attention_t *a, td_error_t *error) {
  static const char *const axes[TD_MAX_RANK + 1] = {"size", "size", "size", "size", "size"};
  REQUIRE(a->capture_count <= MAX_CAPTURES, "there can be at most %d captures, not %zu",
          MAX_CAPTURES, a->capture_count);
  REQUIRE(a->captures || !a->capture_count, "captures is NULL, but capture_count is not 0");
  for (size_t i = 0; i < a->capture_count; ++i) {
    const td_tensor_t *tensor = &a->captures[i];
    char name[32];
    (void)snprintf(name, sizeof name, "captures[%zu]", i);
    REQUIRE(tensor->rank >= 1 && tensor->rank <= TD_MAX_RANK,
            "%s must have a rank from 1 to %d, not %d", name, TD_MAX_RANK, tensor->rank);
    RETURN_IF_ERROR(TENSOR_CHECK(
        error, {name, tensor, 0, ~DTYPE_SET(ANY), axes + TD_MAX_RANK - tensor->rank, ANY_SHAPE}));
  }
  return TD_OK;
}

static td_status_t check_queries(problem_t *p, td_error_t *error) {
  const td_attention_t *a = p->attention;
  bool is_packed = tensor_is_given(&a->query_offsets);
  RETURN_IF_ERROR(TENSOR_CHECK(
      error, {"query_offsets", &a->query_offsets, 0, DTYPE_SET(I32), AXES("length"), ANY_SHAPE},
      {"q",
       &a->q,
       INPUT,
       FLOAT_DTYPES,
       TOKEN_AXES,
       {is_packed ? 1 : ANY_SIZE, ANY_SIZE, ANY_SIZE, ANY_SIZE}}));
  p->sequences = is_packed ? a->query_offsets.shape[0] - 1 : a->q.shape[AXIS_BATCH];
  p->heads = a->q.shape[AXIS_HEAD];
  REQUIRE(p->sequences >= 0,
          "query_offsets is empty; it needs one entry more than there are sequences");
  return TD_OK;
}

static td_status_t check_feature_count(const char *name, const td_tensor_t *tensor,
                                       td_error_t *error) {
  int64_t size = tensor->shape[AXIS_LAST];
  REQUIRE(size >= 1 && size <= MAX_FEATURES, "%s must have a head size from 1 to %d, not %" PRId64,
          name, MAX_FEATURES, size);
  return TD_OK;
}

static td_status_t check_keys(problem_t *p, td_error_t *error) {
  const td_attention_t *a = p->attention;
  const int64_t *k = a->k.shape;
  int64_t batch = tensor_is_given(&a->key_offsets) ? 1 : p->sequences;
  if (tensor_is_given(&a->page_table)) batch = ANY_SIZE;
  unsigned flags = tensor_is_given(&a->new_k) ? OUTPUT : INPUT;
  unsigned like_q = 1U << a->q.dtype;
  unsigned i32 = DTYPE_SET(I32);
  RETURN_IF_ERROR(TENSOR_CHECK(
      error,
      {"k", &a->k, flags, like_q, TOKEN_AXES, {batch, ANY_SIZE, ANY_SIZE, a->q.shape[AXIS_LAST]}},
      {"v", &a->v, flags, like_q, TOKEN_AXES, {k[0], k[1], k[2], ANY_SIZE}},
      {"key_offsets", &a->key_offsets, 0, i32, AXES("length"), {p->sequences + 1}},
      {"key_lengths", &a->key_lengths, 0, i32, AXES("length"), {p->sequences}},
      {"page_table",
       &a->page_table,
       0,
       i32,
       AXES("batch size", "page count"),
       {p->sequences, ANY_SIZE}}));
  RETURN_IF_ERROR(check_feature_count("q", &a->q, error));
  RETURN_IF_ERROR(check_feature_count("v", &a->v, error));
  p->kv_heads = k[AXIS_HEAD];
  REQUIRE(p->kv_heads ? p->heads % p->kv_heads == 0 : p->heads == 0,
          "the %" PRId64 " heads of q are not a multiple of the %" PRId64 " heads of k", p->heads,
          p->kv_heads);

  const int64_t *q = a->q.shape;
  int64_t tokens = tensor_is_given(&a->query_offsets) ? q[AXIS_TOKEN] : ANY_SIZE;
  int64_t value_size = a->v.shape[AXIS_LAST];
  return TENSOR_CHECK(
      error, {"new_k", &a->new_k, TENSOR_MAY_BE_NZ, like_q, TOKEN_AXES, {q[0], k[1], tokens, k[3]}},
      {"new_v",
       &a->new_v,
       TENSOR_MAY_BE_NZ,
       like_q,
       TOKEN_AXES,
       {q[0], k[1], a->new_k.shape[AXIS_TOKEN], value_size}});
}

static td_status_t check_outputs(const td_attention_t *a, td_error_t *error) {
  const int64_t *q = a->q.shape;
  unsigned f32 = DTYPE_SET(F32);
  return TENSOR_CHECK(
      error,
      {"out", &a->out, OUTPUT, FLOAT_DTYPES, TOKEN_AXES, {q[0], q[1], q[2], a->v.shape[AXIS_LAST]}},
      {"lse", &a->lse, TENSOR_WRITTEN, f32, ROW_AXES, SHAPE_OF(a->q)},
      {"row_max", &a->row_max, TENSOR_WRITTEN, f32, ROW_AXES, SHAPE_OF(a->q)},
      {"row_sum", &a->row_sum, TENSOR_WRITTEN, f32, ROW_AXES, SHAPE_OF(a->q)});
}

// Where lengths differ between sequences, a tensor shaped like the scores need only be big enough.
static expectation_t like_scores(const problem_t *p, const char *name, const td_tensor_t *tensor,
                                 unsigned flags, unsigned dtypes) {
  static const char *const axes[] = {"batch size", "head count", "query length", "key length",
                                     NULL};
  if (problem_has_lengths(p)) flags |= TENSOR_MAY_EXCEED;
  return (expectation_t){name,   tensor, flags,
                         dtypes, axes,   {p->sequences, p->heads, p->queries, p->keys}};
}

static td_status_t check_masks(const problem_t *p, td_error_t *error) {
  const td_attention_t *a = p->attention;
  unsigned bytes = DTYPE_SET(I1) | DTYPE_SET(I8);
  return TENSOR_CHECK(error, like_scores(p, "mask", &a->mask, TENSOR_BROADCASTS, bytes),
                      like_scores(p, "bias", &a->bias, TENSOR_BROADCASTS, FLOAT_DTYPES),
                      like_scores(p, "dropout_mask", &a->dropout_mask, TENSOR_BROADCASTS, bytes),
                      {"alibi_slopes",
                       &a->alibi_slopes,
                       TENSOR_BROADCASTS,
                       DTYPE_SET(F32),
                       AXES("batch size", "head count"),
                       {p->sequences, p->heads}});
}

td_status_t problem_check(td_library_t *library, td_stream_t *stream,
                          const td_attention_t *attention, problem_t *out_problem,
                          td_error_t *error) {
  RETURN_IF_ERROR(plan_check_library(library, error));
  *out_problem = (problem_t){attention};
  RETURN_IF_ERROR(check_numbers(attention, error));
  RETURN_IF_ERROR(check_combination(attention, error));
  RETURN_IF_ERROR(check_captures(attention, error));
  RETURN_IF_ERROR(check_queries(out_problem, error));
  RETURN_IF_ERROR(check_keys(out_problem, error));
  RETURN_IF_ERROR(check_outputs(attention, error));
  RETURN_IF_ERROR(problem_check_indices(library, stream, out_problem, error));
  return check_masks(out_problem, error);
}

td_status_t problem_check_gradients(const problem_t *problem, const td_gradients_t *gradients,
                                    td_error_t *error) {
  const td_attention_t *a = problem->attention;
  const td_gradients_t *g = gradients;
  if (tensor_is_given(&a->page_table) || tensor_is_given(&a->new_k))
    return error_set(error, TD_UNSUPPORTED, "there is no backward pass with page_table or new_k");
  if (problem_has_block_mask(a) && tensor_is_given(&g->d_bias))
    return error_set(error, TD_UNSUPPORTED, "a block mask excludes d_bias");
  REQUIRE(
      tensor_is_given(&a->lse) || (tensor_is_given(&a->row_max) && tensor_is_given(&a->row_sum)),
      "the backward pass needs lse, or row_max and row_sum, from the forward pass");
  return TENSOR_CHECK(error,
                      {"d_out", &g->d_out, INPUT, FLOAT_DTYPES, TOKEN_AXES, SHAPE_OF(a->out)},
                      {"d_lse", &g->d_lse, 0, DTYPE_SET(F32), ROW_AXES, SHAPE_OF(a->q)},
                      {"d_q", &g->d_q, OUTPUT, FLOAT_DTYPES, TOKEN_AXES, SHAPE_OF(a->q)},
                      {"d_k", &g->d_k, OUTPUT, FLOAT_DTYPES, TOKEN_AXES, SHAPE_OF(a->k)},
                      {"d_v", &g->d_v, OUTPUT, FLOAT_DTYPES, TOKEN_AXES, SHAPE_OF(a->v)},
                      like_scores(problem, "d_bias", &g->d_bias, TENSOR_WRITTEN, FLOAT_DTYPES));
}
