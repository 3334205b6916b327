// Attention, backward. With P the softmax and delta = rowsum(dO * O) - dLSE:
//
//   dS = P * (dO V' - delta)     dQ = scale dS K     dK = scale dS' Q     dV = P' dO
//
// One kernel owns blocks of queries, and a second blocks of keys. That computes S twice, but no
// two programs add to one element, so every run gives the same bits. Where the KV heads alone keep
// the machine busy, one program takes all the keys of a head, and adds up dQ in memory as it goes.
#include <math.h>

#include "td_kernels/hidden.h"

// What both kernels load for a block of queries.
typedef struct {
  td_value_t q, d_out, delta;
  td_value_t shift, factor;  // P = factor * power(S - shift); `factor` may not exist.
  td_value_t sees_keys;      // False for a query whose q, dO and dLSE must have no effect.
} query_block_t;

static query_block_t load_query_block(const queries_t *queries) {
  const frame_t *f = queries->sequence->f;
  query_block_t q_block = {0};
  q_block.q = frame_dot_operand(f, queries_load(queries, TENSOR_Q, CONSTANT_HEAD_SIZE), TENSOR_Q);
  q_block.d_out = queries_load(queries, TENSOR_D_OUT, CONSTANT_VALUE_SIZE);
  bool has_sum = frame_has(f, TENSOR_ROW_SUM);
  td_value_t shift = queries_load_vector(queries, has_sum ? TENSOR_ROW_MAX : TENSOR_LSE);
  // A query that saw no key must not compute -inf - -inf.
  q_block.shift = td_select(td_eq(shift, -INFINITY), 0, td_mul(shift, base_unit(scores_base(f))));
  // The maximum ignores NaN scores, so it is -inf both if all keys are hidden and if all scores are
  // NaN. Only the sum tells the two apart.
  td_value_t total = has_sum ? queries_load_vector(queries, TENSOR_ROW_SUM) : (td_value_t){0};
  q_block.sees_keys = has_sum ? td_ne(total, 0) : td_ne(shift, -INFINITY);
  if (has_sum) q_block.factor = softmax_reciprocal(total);
  return q_block;
}

typedef struct {
  td_value_t weights;     // P after dropout, without the 1 / (1 - rate) factor.
  td_value_t d_scores;    // dS
  td_value_t d_products;  // dS, taken back through the score rule and the soft cap.
} tile_gradients_t;

// `products` is Q K' and `d_weights` is dO V', or both are their transposes.
static tile_gradients_t differentiate(const pairs_t *pairs, const query_block_t *q_block,
                                      td_value_t products, td_value_t d_weights, bool sanitize) {
  const frame_t *f = pairs->queries->sequence->f;
  scores_t scores = scores_from(pairs, products);
  td_value_t p =
      base_power(scores_base(f), td_sub(scores.values, pairs_per_query(pairs, q_block->shift)));
  if (td_exists(q_block->factor)) p = td_mul(p, pairs_per_query(pairs, q_block->factor));
  td_value_t keeps = dropout_keeps(pairs);
  td_value_t d_p = dropout_rescale(f, dropout_apply(keeps, d_weights));
  td_value_t d_scores = td_mul(p, td_sub(d_p, pairs_per_query(pairs, q_block->delta)));
  td_value_t d_products = d_scores;
  if (td_exists(scores.ruled))
    d_products = td_mul(d_products, rules_score_slope(pairs, scores.ruled));
  if (td_exists(scores.capped))
    d_products = td_mul(d_products, td_sub(1, td_mul(scores.capped, scores.capped)));
  if (sanitize || frame_has(f, TENSOR_D_BIAS)) {
    td_value_t is_hidden = td_eq(scores.values, -INFINITY);
    d_scores = td_select(is_hidden, 0, d_scores);
    d_products = td_select(is_hidden, 0, d_products);
  }
  return (tile_gradients_t){dropout_apply(keeps, p), d_scores, d_products};
}

static td_value_t zero_gradient(const frame_t *f, int rows, constant_id_t size) {
  return td_full(f->b, TD_DTYPE_F32, 0, rows, frame_features(f, size).block);
}

static td_value_t compute_delta(const queries_t *queries, td_value_t d_out) {
  td_value_t out = td_cast(queries_load(queries, TENSOR_OUT, CONSTANT_VALUE_SIZE), TD_DTYPE_F32);
  td_value_t delta = td_sum_along(td_mul(out, d_out), 1);
  if (!frame_has(queries->sequence->f, TENSOR_D_LSE)) return delta;
  return td_sub(delta, queries_load_vector(queries, TENSOR_D_LSE));
}

static query_block_t start_query_block(const queries_t *queries) {
  query_block_t q_block = load_query_block(queries);
  q_block.delta = td_select(q_block.sees_keys, compute_delta(queries, q_block.d_out), 0);
  queries_store_vector(queries, TENSOR_DELTA, q_block.delta);
  return q_block;
}

static void store_query_gradient(const queries_t *queries, td_value_t sees_keys, td_value_t sum) {
  sum = td_mul(sum, queries->sequence->f->scalars[SCALAR_SCALE]);
  queries_store(queries, TENSOR_D_Q, CONSTANT_HEAD_SIZE, keep_rows(sees_keys, sum));
}

static void differentiate_queries(const queries_t *queries, td_value_t kv_head, bool sanitize) {
  const sequence_t *sequence = queries->sequence;
  const frame_t *f = sequence->f;
  query_block_t q_block = start_query_block(queries);
  td_value_t d_out = frame_dot_operand(f, q_block.d_out, TENSOR_V);

  // The gradient of the bias has to be written where it is zero, too.
  bool has_d_bias = frame_has(f, TENSOR_D_BIAS);
  range_t slots =
      has_d_bias ? (range_t){TD_VALUE(0), sequence->keys} : visibility_key_slots(queries);
  td_value_t d_q = zero_gradient(f, f->tiles.rows, CONSTANT_HEAD_SIZE);
  runs_t runs = runs_of(sequence, queries->head, queries->token, slots, sanitize);
  FOR_EACH_RUN(run, &runs, &d_q) {
    TD_FOR(f->b, slot, run.range.begin, run.range.end, f->tiles.columns, &d_q) {
      keys_t keys = run_keys_at(&run, sequence, kv_head, slot);
      pairs_t pairs = pairs_in_run(queries, &keys, false, &run);
      td_value_t k = keys_load(&keys, TENSOR_K, CONSTANT_HEAD_SIZE);
      td_value_t v = keys_load(&keys, TENSOR_V, CONSTANT_VALUE_SIZE);
      td_value_t products = td_dot(q_block.q, td_transpose(k));
      tile_gradients_t tile =
          differentiate(&pairs, &q_block, products, td_dot(d_out, td_transpose(v)), sanitize);
      if (sanitize) k = keep_finite(k);  // Hides nothing: a visible non-finite key has made dS NaN.
      d_q = td_dot_add(frame_dot_operand(f, tile.d_products, TENSOR_K), k, d_q);
      if (has_d_bias)
        view_store(queries_score_view(queries, TENSOR_D_BIAS), queries->span,
                   pairs_key_span(&pairs), tile.d_scores);
    }
  }
  store_query_gradient(queries, q_block.sees_keys, d_q);
}

// Grid: x is a block of queries, the costliest first; y is a head; z is a sequence. Also stores
// delta.
void kernel_backward_queries(frame_t *f) {
  td_value_t block = td_sub(td_sub(td_num_programs(f->b, 0), 1), td_program_id(f->b, 0));
  td_value_t head = td_program_id(f->b, 1);
  sequence_t sequence = sequence_at(f, td_program_id(f->b, 2));
  bool reads_all_keys = frame_has(f, TENSOR_D_BIAS);
  if (!reads_all_keys) sequence.key_end = visibility_seen_keys(&sequence).end;
  queries_t queries = runs_owned_queries(&sequence, head, block);
  TD_IF(td_lt(queries.token, sequence.queries)) {
    td_value_t kv_head = td_div(head, f->scalars[SCALAR_GROUP]);
    differentiate_queries(&queries, kv_head, false);
    if (reads_all_keys || hidden_may_be_loaded(f)) {
      view_t d_q = queries_view(&queries, TENSOR_D_Q);
      TD_IF(stored_nan(f, d_q, queries.span, CONSTANT_HEAD_SIZE)) {
        differentiate_queries(&queries, kv_head, true);
      }
    }
  }
}

static void store_key_gradient(const keys_t *keys, tensor_id_t id, constant_id_t size,
                               td_value_t gradient) {
  span_t tokens = keys->span;
  tokens.size = keys->sequence->key_capacity;
  view_store(keys_view(keys, id), tokens, frame_features(keys->sequence->f, size), gradient);
}

// Which keys of the block the causal and window masks leave visible to some query.
static td_value_t visible_keys(const keys_t *keys) {
  range_t seen = visibility_seen_keys(keys->sequence);
  td_value_t positions = td_add(keys->first, td_range(keys->sequence->f->b, keys->span.block));
  td_value_t visible = td_lt(positions, seen.end);
  return td_exists(seen.begin) ? td_and(visible, td_ge(positions, seen.begin)) : visible;
}

static bool is_one_pass(const frame_t *f) { return frame_has(f, TENSOR_D_Q); }

// Where one pass adds up dQ, in f32.
static tensor_id_t query_sums(const frame_t *f) {
  return frame_has(f, TENSOR_D_Q_SUMS) ? TENSOR_D_Q_SUMS : TENSOR_D_Q;
}

static void add_to_query_sums(const queries_t *queries, td_value_t d_products, td_value_t k) {
  tensor_id_t id = query_sums(queries->sequence->f);
  td_value_t sums = queries_load(queries, id, CONSTANT_HEAD_SIZE);
  queries_store(queries, id, CONSTANT_HEAD_SIZE, td_dot_add(td_transpose(d_products), k, sums));
}

// Works on transposed tiles, with keys as rows, so that rows are independent here too and no
// product has to be transposed. Garbage in a key that no query sees can therefore spoil only that
// key's own gradients, which are zeroed at the end.
static void differentiate_keys(const keys_t *keys, bool sanitize) {
  const frame_t *f = keys->sequence->f;
  td_value_t k = keys_load(keys, TENSOR_K, CONSTANT_HEAD_SIZE);
  td_value_t v = keys_load(keys, TENSOR_V, CONSTANT_VALUE_SIZE);
  td_value_t visible = visible_keys(keys);
  if (is_one_pass(f)) {  // dQ sums over keys, so garbage in one would spread.
    k = keep_rows(visible, k);
    v = keep_rows(visible, v);
  }
  td_value_t d_k = zero_gradient(f, f->tiles.columns, CONSTANT_HEAD_SIZE);
  td_value_t d_v = zero_gradient(f, f->tiles.columns, CONSTANT_VALUE_SIZE);
  range_t tokens = visibility_query_tokens(keys);
  td_value_t query_end = visibility_query_end(keys->sequence);
  td_value_t group = f->scalars[SCALAR_GROUP];
  TD_FOR(f->b, member, 0, group, 1, &d_k, &d_v) {
    td_value_t head = td_add(td_mul(keys->head, group), member);
    runs_t runs = runs_of(keys->sequence, head, keys->first, tokens, sanitize);
    FOR_EACH_RUN(run, &runs, &d_k, &d_v) {
      TD_FOR(f->b, token, run.range.begin, run.range.end, f->tiles.rows, &d_k, &d_v) {
        queries_t queries = queries_of_head(keys->sequence, head, token);
        queries.span.size = run_cut(&run, query_end);
        pairs_t pairs = pairs_in_run(&queries, keys, true, &run);
        query_block_t q_block = load_query_block(&queries);
        q_block.delta = queries_load_vector(&queries, TENSOR_DELTA);
        td_value_t d_out = frame_dot_operand(f, q_block.d_out, TENSOR_V);
        if (sanitize) {
          q_block.q = keep_rows(q_block.sees_keys, q_block.q);
          d_out = keep_rows(q_block.sees_keys, d_out);
        }
        td_value_t products = td_dot(k, td_transpose(q_block.q));
        tile_gradients_t tile =
            differentiate(&pairs, &q_block, products, td_dot(v, td_transpose(d_out)), sanitize);
        d_v = td_dot_add(frame_dot_operand(f, tile.weights, TENSOR_V), d_out, d_v);
        td_value_t d_products = frame_dot_operand(f, tile.d_products, TENSOR_Q);
        d_k = td_dot_add(d_products, q_block.q, d_k);
        if (is_one_pass(f)) add_to_query_sums(&queries, d_products, k);
      }
    }
  }
  d_k = keep_rows(visible, td_mul(d_k, f->scalars[SCALAR_SCALE]));
  d_v = keep_rows(visible, dropout_rescale(f, d_v));
  store_key_gradient(keys, TENSOR_D_K, CONSTANT_HEAD_SIZE, d_k);
  store_key_gradient(keys, TENSOR_D_V, CONSTANT_VALUE_SIZE, d_v);
}

static void start_query_sums(const queries_t *queries) {
  const frame_t *f = queries->sequence->f;
  start_query_block(queries);
  queries_store(queries, query_sums(f), CONSTANT_HEAD_SIZE,
                zero_gradient(f, f->tiles.rows, CONSTANT_HEAD_SIZE));
}

static void finish_query_sums(const queries_t *queries) {
  td_value_t sums = queries_load(queries, query_sums(queries->sequence->f), CONSTANT_HEAD_SIZE);
  store_query_gradient(queries, load_query_block(queries).sees_keys, sums);
}

static void for_queries_of_group(const sequence_t *sequence, td_value_t kv_head,
                                 void (*body)(const queries_t *queries)) {
  const frame_t *f = sequence->f;
  td_value_t first_head = td_mul(kv_head, f->scalars[SCALAR_GROUP]);
  TD_FOR(f->b, head, first_head, td_add(first_head, f->scalars[SCALAR_GROUP]), 1) {
    TD_FOR(f->b, token, 0, sequence->queries, f->tiles.rows) {
      queries_t queries = queries_of_head(sequence, head, token);
      body(&queries);
    }
  }
}

// Only for calls in which nothing hidden may be loaded (hidden.h).
static void differentiate_in_one_pass(const frame_t *f) {
  td_value_t kv_head = td_program_id(f->b, 1);
  sequence_t sequence = sequence_at(f, td_program_id(f->b, 2));
  for_queries_of_group(&sequence, kv_head, start_query_sums);
  TD_FOR(f->b, first, 0, sequence.key_capacity, f->tiles.columns) {
    keys_t keys = keys_at(&sequence, kv_head, first);
    differentiate_keys(&keys, false);
  }
  for_queries_of_group(&sequence, kv_head, finish_query_sums);
}

// Grid: x is a block of keys, or has one program if there is one pass; y is a KV head; z is a
// sequence.
void kernel_backward_keys(frame_t *f) {
  if (is_one_pass(f)) {
    differentiate_in_one_pass(f);
    return;
  }
  range_t owned = runs_owned(f, td_program_id(f->b, 0), f->tiles.columns);
  td_value_t first = owned.begin;
  sequence_t sequence = sequence_at(f, td_program_id(f->b, 2));
  if (td_exists(owned.end)) {
    sequence.key_capacity = td_min(sequence.key_capacity, owned.end);
    sequence.key_end = td_min(sequence.key_end, owned.end);
  }
  keys_t keys = keys_at(&sequence, td_program_id(f->b, 1), first);
  TD_IF(td_lt(first, sequence.key_capacity)) {
    differentiate_keys(&keys, false);
    if (hidden_may_be_loaded(f)) {
      td_value_t in_d_k =
          stored_nan(f, keys_view(&keys, TENSOR_D_K), keys.span, CONSTANT_HEAD_SIZE);
      td_value_t in_d_v =
          stored_nan(f, keys_view(&keys, TENSOR_D_V), keys.span, CONSTANT_VALUE_SIZE);
      TD_IF(td_or(in_d_k, in_d_v)) { differentiate_keys(&keys, true); }
    }
  }
}
