// Attention, forward: prefill and decode, dense, packed and paged.
//
// Grid: x is a block of queries and a split of the keys; y is a head; z is a sequence. With heads
// as rows, the block is one query in some heads of a group, and y is a KV head.
#include <math.h>

#include "td_kernels/hidden.h"

// Adds to `count`, for each element of the output, how many visible values in its sum are NaN or
// infinite. The sanitizing pass (hidden.h) zeroes such values, so it must put the NaN back.
static td_value_t count_nonfinite_seen(const frame_t *f, td_value_t scores, td_value_t v,
                                       td_value_t count) {
  td_value_t one = td_full(f->b, TD_DTYPE_F32, 1);
  td_value_t sees = frame_dot_operand(f, td_select(td_eq(scores, -INFINITY), 0, one), TENSOR_V);
  return td_dot_add(sees, frame_dot_operand(f, td_select(is_finite(v), 0, one), TENSOR_V), count);
}

// The scale as a positive factor, which keeps the order of the products. Its sign goes into `q`.
static td_value_t positive_scale(const frame_t *f, td_value_t *q) {
  td_value_t scale = td_mul(f->scalars[SCALAR_SCALE], base_unit(BASE_2));
  td_value_t is_zero = td_eq(scale, 0);
  TD_IF(td_le(scale, 0), q) {
    *q = frame_dot_operand(f, td_mul(*q, td_select(is_zero, 0.0, -1.0)), TENSOR_Q);
  }
  return td_select(is_zero, 1, td_abs(scale));
}

static void attend(const queries_t *queries, td_value_t kv_head, td_value_t split, bool sanitize) {
  const frame_t *f = queries->sequence->f;
  runs_t runs = runs_of(queries->sequence, queries->head, queries->token,
                        visibility_key_slots(queries), sanitize);
  if (td_exists(split)) frame_split(f, split, f->tiles.columns, &runs.range.begin, &runs.range.end);

  td_value_t q =
      frame_dot_operand(f, queries_load(queries, TENSOR_Q, CONSTANT_HEAD_SIZE), TENSOR_Q);
  softmax_t softmax = softmax_start(f->b, scores_base(f), f->tiles.rows,
                                    frame_features(f, CONSTANT_VALUE_SIZE).block);
  bool defers_scale = f->profile->skips_unit_scales && scores_are_only_scaled(f);
  if (f->profile->skips_unit_scales)
    softmax_make_lazy(&softmax, defers_scale ? positive_scale(f, &q) : (td_value_t){0});
  td_value_t nonfinite_seen = softmax.sum;  // Starts as zeros.
  FOR_EACH_RUN(run, &runs, SOFTMAX_STATE(softmax), &nonfinite_seen) {
    TD_FOR(f->b, slot, run.range.begin, run.range.end, f->tiles.columns, SOFTMAX_STATE(softmax),
           &nonfinite_seen) {
      keys_t keys = run_keys_at(&run, queries->sequence, kv_head, slot);
      pairs_t pairs = pairs_in_run(queries, &keys, false, &run);
      td_value_t k = keys_load(&keys, TENSOR_K, CONSTANT_HEAD_SIZE);
      td_value_t v = keys_load(&keys, TENSOR_V, CONSTANT_VALUE_SIZE);
      td_value_t products = td_dot(q, td_transpose(k));
      td_value_t scores =
          defers_scale ? scores_unscaled(&pairs, products) : scores_from(&pairs, products).values;
      if (sanitize) {
        nonfinite_seen = count_nonfinite_seen(f, scores, v, nonfinite_seen);
        v = keep_finite(v);
      }
      td_value_t weights = softmax_weigh(&softmax, scores);
      weights = dropout_apply(dropout_keeps(&pairs), weights);
      softmax.sum = td_dot_add(frame_dot_operand(f, weights, TENSOR_V), v, softmax.sum);
    }
  }

  td_value_t out = dropout_rescale(f, softmax_mean(&softmax));
  if (sanitize) out = td_select(td_eq(nonfinite_seen, 0), out, NAN);
  queries_store(queries, TENSOR_OUT, CONSTANT_VALUE_SIZE, out);
  queries_store_vector(queries, TENSOR_LSE, softmax_log_sum_exp(&softmax));
  queries_store_vector(queries, TENSOR_ROW_MAX, softmax_max(&softmax));
  queries_store_vector(queries, TENSOR_ROW_SUM, softmax_total(&softmax));
}

static queries_t group_of_token(const sequence_t *sequence, td_value_t block, td_value_t kv_head) {
  const frame_t *f = sequence->f;
  td_value_t group = f->scalars[SCALAR_GROUP];
  td_value_t blocks_in_group = ceiling_quotient(group, TD_VALUE(f->tiles.rows));
  td_value_t group_start = td_mul(kv_head, group);
  td_value_t head = td_add(group_start, td_mul(td_rem(block, blocks_in_group), f->tiles.rows));
  return queries_of_token(sequence, td_div(block, blocks_in_group), head,
                          td_add(group_start, group));
}

// Each split has its own set of heads in the outputs, for the merge kernel to combine.
static void select_split_outputs(frame_t *f, td_value_t split) {
  td_value_t first_head = td_mul(split, f->scalars[SCALAR_HEADS]);
  f->tensors[TENSOR_OUT] = view_from(f->tensors[TENSOR_OUT], AXIS_HEAD, first_head);
  f->tensors[TENSOR_LSE] = view_from(f->tensors[TENSOR_LSE], AXIS_HEAD, first_head);
}

void kernel_forward(frame_t *f) {
  // Under a causal mask the last queries see the most keys, so they start first.
  td_value_t block = td_sub(td_sub(td_num_programs(f->b, 0), 1), td_program_id(f->b, 0));
  td_value_t split = {0};
  if (td_exists(f->scalars[SCALAR_SPLITS])) {
    split = td_rem(block, f->scalars[SCALAR_SPLITS]);
    block = td_div(block, f->scalars[SCALAR_SPLITS]);
    select_split_outputs(f, split);
  }
  td_value_t head = td_program_id(f->b, 1);
  sequence_t sequence = sequence_at(f, td_program_id(f->b, 2));
  sequence.key_end = visibility_seen_keys(&sequence).end;
  bool heads_as_rows = f->constants[CONSTANT_HEADS_AS_ROWS];
  queries_t queries = heads_as_rows ? group_of_token(&sequence, block, head)
                                    : runs_owned_queries(&sequence, head, block);
  TD_IF(td_lt(queries.token, sequence.queries)) {
    td_value_t kv_head = heads_as_rows ? head : td_div(head, f->scalars[SCALAR_GROUP]);
    attend(&queries, kv_head, split, false);
    if (hidden_may_be_loaded(f)) {
      view_t out = queries_view(&queries, TENSOR_OUT);
      TD_IF(stored_nan(f, out, queries.span, CONSTANT_VALUE_SIZE)) {
        attend(&queries, kv_head, split, true);
      }
    }
  }
}
