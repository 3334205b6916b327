// Keeps hidden keys and queries out of the results. They may hold any bits, and while a weight of 0
// cancels every finite number, it turns a NaN or an infinity into NaN.
//
// Most are never loaded, because loops and descriptors end before them. The rest would have to be
// replaced by zeros in every iteration of the inner loop, which is slow. So a program first runs
// without that, and only if its result has a NaN does it run again, with `sanitize` set.
#ifndef TDKIT_TD_KERNELS_HIDDEN_H
#define TDKIT_TD_KERNELS_HIDDEN_H

#include "td_kernels/scores.h"

bool hidden_may_be_loaded(const frame_t *f);

// Whether a block that this program has stored holds a NaN. Infinities may count too.
td_value_t stored_nan(const frame_t *f, view_t view, span_t rows, constant_id_t size);

// `tile` with zeros in the rows where the vector `keeps` is false.
td_value_t keep_rows(td_value_t keeps, td_value_t tile);

td_value_t is_finite(td_value_t tile);
td_value_t keep_finite(td_value_t tile);  // Zeros replace the other elements.

#endif  // TDKIT_TD_KERNELS_HIDDEN_H
