// The kernel library: attention and GEMM on plain tensor views, for every target. docs/kernels.md
// gives the mathematics. Link tdkit_kernels and tdkit_runtime, and for td_kernel_compiler() tdkit.
//
// Calls may come from several threads at once. Each checks its arguments, sequence offsets and page
// numbers included, and finds its kernels before it writes anything. Outputs must not overlap
// inputs. With a NULL `stream` a call returns when it is done. On a stream it only queues its
// launches, and can be captured in a HIP graph, unless it has offsets, lengths or a block mask,
// which the host must read.
#ifndef TDKIT_KERNELS_H
#define TDKIT_KERNELS_H

#include <tdkit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Tensors ----

typedef enum td_layout_t {
  TD_LAYOUT_STRIDED,
  // Ascend's fractal layout. The last axis is cut into groups of 32 bytes, each contiguous, and its
  // stride is that between groups. The last group is whole, and padded with zeros.
  TD_LAYOUT_NZ,
} td_layout_t;

// A view of device memory. A rank of 0 means "not given". Unless stated, tensors are f32, f16 or
// bf16, in any order of strides.
typedef struct td_tensor_t {
  void *data;
  td_dtype_t dtype;
  td_layout_t layout;
  int32_t rank;
  int64_t shape[TD_MAX_RANK];
  int64_t strides[TD_MAX_RANK];  // In elements.
} td_tensor_t;

// A view without gaps: row-major, or NZ with the rows of each matrix padded to a multiple of 16.
// `out_bytes`, unless NULL, receives its size. An impossible shape gives a view that calls refuse.
TD_API td_tensor_t td_dense_tensor(void *data, td_dtype_t dtype, td_layout_t layout, int32_t rank,
                                   const int64_t *shape, size_t *out_bytes);

// ---- Libraries ----

// The kernels loaded on one device.
typedef struct td_library_t td_library_t;

typedef struct td_kernel_compiler_t td_kernel_compiler_t;
TD_API const td_kernel_compiler_t *td_kernel_compiler(void);

// Give a compiler, a bundle or both.
typedef struct td_library_options_t {
  size_t size;  // sizeof(td_library_options_t)
  // Makes missing kernels. Without a bundle, they are cached on disk under TDKIT_CACHE_DIR.
  const td_kernel_compiler_t *compiler;
  // A directory of kernels compiled ahead of time; a compiler adds the ones that it makes. With a
  // bundle, a call's `splits` of 0 means 1: the library does not choose to split work.
  const char *bundle;
} td_library_options_t;

// `device` must outlive the library.
TD_API td_status_t td_library_open(td_device_t *device, const td_library_options_t *options,
                                   td_library_t **out_library, td_error_t *error);

// No call may still be running or queued, and no graph of one may be replayed later. Accepts NULL.
TD_API void td_library_close(td_library_t *library);

// ---- Attention ----

// Start from `{.size = sizeof(td_attention_t)}`: all but q, k, v and out are optional.
// Keys and values that no query sees, and queries that see no key, may hold any bits.
typedef struct td_attention_t {
  size_t size;
  td_tensor_t q;    // [batch, heads, queries, head size]
  td_tensor_t k;    // [batch, KV heads, keys, head size]; KV heads divide heads.
  td_tensor_t v;    // [batch, KV heads, keys, value size]
  td_tensor_t out;  // [batch, heads, queries, value size]; 0 for a query that sees no key.
  // f32 outputs, [batch, heads, queries]: the log-sum-exp of a query's scores, their maximum, and
  // the sum of exp(score - maximum). A query that sees no key has -inf, -inf and 0.
  td_tensor_t lse, row_max, row_sum;

  // Packed sequences, i32 [sequences + 1]: the batch axis has size 1, and sequence i lies from
  // offsets[i] up to offsets[i + 1]. Queries and keys are packed independently.
  td_tensor_t query_offsets, key_offsets;

  // A KV cache. i32 [sequences]: how many keys each has, the new ones included.
  td_tensor_t key_lengths;
  // i32 [sequences, pages]; k and v are then [pages, KV heads, page size, ...]. Needs key_lengths.
  // An entry may be anything if no query sees a key of its page, and no new key goes there.
  td_tensor_t page_table;
  // [batch, KV heads, tokens, ...], packed as q is. They are written into k and v as each
  // sequence's last keys and values, before attention is computed.
  td_tensor_t new_k, new_v;

  // [sequences, heads, queries, keys], by position in the sequence. Axes of size 1 broadcast.
  td_tensor_t mask;          // i1 or i8: zero hides the key.
  td_tensor_t bias;          // Added to the scores; -inf hides the key.
  td_tensor_t dropout_mask;  // i1 or i8: zero drops the weight. Replaces `seed`.
  td_tensor_t alibi_slopes;  // f32 [sequences, heads], broadcast likewise.

  double scale;     // Of q.k; 0 means 1 / sqrt(head size). For a scale of zero, pass DBL_MIN.
  double soft_cap;  // Scores become soft_cap * tanh(score / soft_cap); 0 for none.
  double dropout;   // The probability of dropping a weight.
  uint64_t seed;

  // Causal and window masks align query i with key i, or with `bottom_right` the last query with
  // the last key.
  bool bottom_right;
  bool causal;  // A query sees no key after the one that it is aligned with.
  // A query sees this many keys to each side, the aligned one included; 0 for all. With
  // `window_block`, they count blocks of that many keys.
  int32_t window_left, window_right, window_block;

  int64_t splits;  // At most this many programs share a sequence's keys; 0 chooses.

  // Rules, each the text of one scalar td function; docs/masks.md has examples.
  //   score_rule: (score: f32, sequence: i32, head: i32, query: i32, key: i32, captures...) -> f32
  //   mask_rule:  (sequence: i32, head: i32, query: i32, key: i32, captures...) -> i1; false hides.
  const char *score_rule, *mask_rule;
  // Up to 16 strided tensors for the rules to read, each through a descriptor with a block of one
  // element. An i1 tensor is read as i8. They get no gradients.
  const td_tensor_t *captures;
  size_t capture_count;

  // A block mask. Each block of `block_queries` queries sees only the blocks of `block_keys` keys
  // that it lists, and in a full one neither `mask` nor `mask_rule` applies. Either pair may be
  // left out. Their first two axes broadcast. Not with a page table or `d_bias`.
  td_tensor_t partial_counts, full_counts;  // i32 [sequences, heads, blocks of queries]
  td_tensor_t partial_blocks, full_blocks;  // i32 [likewise, width]: that many, in any order.
  int32_t block_queries, block_keys;
} td_attention_t;

TD_API td_status_t td_attention(td_library_t *library, td_stream_t *stream,
                                const td_attention_t *attention, td_error_t *error);

// Each has the shape of the tensor that it is the gradient of.
typedef struct td_gradients_t {
  size_t size;
  td_tensor_t d_out;
  td_tensor_t d_lse;          // Optional.
  td_tensor_t d_q, d_k, d_v;  // Outputs.
  td_tensor_t d_bias;         // Optional; never broadcast, and written within the lengths.
} td_gradients_t;

// The backward pass. It gives the same bits on every run with as many threads. `attention` is as
// td_attention() left it, with `lse` or with both `row_max` and `row_sum`, and without a page table
// or new keys.
TD_API td_status_t td_attention_backward(td_library_t *library, td_stream_t *stream,
                                         const td_attention_t *attention,
                                         const td_gradients_t *gradients, td_error_t *error);

// Combines the results of attention over separate sets of keys into the result over all of them.
typedef struct td_merge_t {
  size_t size;
  td_tensor_t parts;      // [parts, batch, heads, queries, value size]
  td_tensor_t part_lses;  // f32 [parts, batch, heads, queries]. At -inf the part is ignored.
  td_tensor_t out, lse;   // As in td_attention_t; `lse` is optional.
} td_merge_t;

TD_API td_status_t td_attention_merge(td_library_t *library, td_stream_t *stream,
                                      const td_merge_t *merge, td_error_t *error);

// ---- Matrices ----

// c = a b, accumulated in f32.
typedef struct td_gemm_t {
  size_t size;
  td_tensor_t a;   // [batch or 1, m, k]
  td_tensor_t b;   // [batch or 1, k, n]
  td_tensor_t c;   // [batch, m, n]
  int64_t splits;  // At most this many programs share k, and are summed in order; 0 chooses.
} td_gemm_t;

TD_API td_status_t td_gemm(td_library_t *library, td_stream_t *stream, const td_gemm_t *gemm,
                           td_error_t *error);

// Copies between tensors of one shape, of rank 2 to 4, converting layout and element type.
TD_API td_status_t td_convert(td_library_t *library, td_stream_t *stream, const td_tensor_t *from,
                              const td_tensor_t *to, td_error_t *error);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_KERNELS_H
