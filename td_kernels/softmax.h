// The online softmax: a weighted mean, for each row, of values that arrive a block at a time.
#ifndef TDKIT_TD_KERNELS_SOFTMAX_H
#define TDKIT_TD_KERNELS_SOFTMAX_H

#include <tdkit/builder.h>

// Scores scaled by log2(e) can use exp2, which saves a multiplication for each exponential. But
// that scaling would overflow scores from outside, such as a bias of -FLT_MAX, so those stay in
// base e.
typedef enum { BASE_2, BASE_E } base_t;

double base_unit(base_t base);  // Turns a natural logarithm into one in `base`.
td_value_t base_power(base_t base, td_value_t x);

typedef struct {
  base_t base;
  td_value_t max;    // The largest score so far.
  td_value_t total;  // The sum of the weights, each power(score - max).
  td_value_t sum;    // The weighted sum of values, likewise.
  // A lazy softmax weighs by power(score * factor - shift) instead.
  td_value_t factor;        // Exists only if it is lazy.
  td_value_t round_factor;  // The power of two above `factor`, unless that is the constant 1.
  td_value_t anchor;        // A score that is not far below `max`.
  td_value_t shift;         // anchor * factor
} softmax_t;

#define SOFTMAX_STATE(softmax) \
  &(softmax).max, &(softmax).total, &(softmax).sum, &(softmax).anchor, &(softmax).shift

softmax_t softmax_start(td_builder_t *b, base_t base, int rows, int width);

// Makes a softmax that has just started lazy: it rescales a row by exactly 1 until that row's
// largest score has grown by much. If `factor` exists, it is a positive scalar, and the softmax
// itself multiplies the scores by it, which then costs nothing.
void softmax_make_lazy(softmax_t *softmax, td_value_t factor);

// Takes in a block of scores, -inf where hidden, and returns their weights. The caller then adds
// the weighted values to `sum`.
td_value_t softmax_weigh(softmax_t *softmax, td_value_t scores);

// 1 / total, but 0 for a row without weight.
td_value_t softmax_reciprocal(td_value_t total);

td_value_t softmax_mean(const softmax_t *softmax);
td_value_t softmax_max(const softmax_t *softmax);  // In base e, as is the next.
td_value_t softmax_log_sum_exp(const softmax_t *softmax);
td_value_t softmax_total(const softmax_t *softmax);  // Where the largest score weighs 1.

#endif  // TDKIT_TD_KERNELS_SOFTMAX_H
