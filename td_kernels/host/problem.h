// Validates a td_attention_t, and derives the sizes that launches need.
#ifndef TDKIT_TD_KERNELS_HOST_PROBLEM_H
#define TDKIT_TD_KERNELS_HOST_PROBLEM_H

#include "td_kernels/host/launch.h"

typedef struct {
  const td_attention_t *attention;
  int64_t sequences, heads, kv_heads;
  // Each is the maximum over all sequences.
  int64_t queries, keys, key_capacity, new_keys;
  bool covers_queries;     // No packed query lies outside every sequence.
  bool has_invalid_pages;  // See pages.h.
} problem_t;

td_status_t problem_check(td_library_t *library, td_stream_t *stream,
                          const td_attention_t *attention, problem_t *out_problem,
                          td_error_t *error);
td_status_t problem_check_gradients(const problem_t *problem, const td_gradients_t *gradients,
                                    td_error_t *error);

bool problem_has_lengths(const problem_t *problem);  // Whether sequences may differ in length.
bool problem_has_block_mask(const td_attention_t *a);
bool problem_masks_vary(const td_attention_t *a, int axis);  // Of `mask` and `bias`.

// indices.c: reads the offsets, lengths and page numbers, checks them and fills in the lengths.
td_status_t problem_check_indices(td_library_t *library, td_stream_t *stream, problem_t *problem,
                                  td_error_t *error);

#endif  // TDKIT_TD_KERNELS_HOST_PROBLEM_H
