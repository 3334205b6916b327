// Loops whose carried values do not depend on how the terms are grouped into trips. For each row
// of some scores x, which depend on no carried value, every carried value must be one of these:
//
//   a peak          m' = max(m, rowmax(x))
//   a rescaled sum  s' = s * fade + fold(weight), with fade = exp(m - m'), weight = exp(x - m')
//   a mean          a' = a * fade * t / t' + fold(weight / t'), where t sums the bare weights
//   a plain sum     s' = s + fold(y)
//
// A fold is a row sum or a dot. A weight may also be scaled, masked and rounded on its way there.
// The grouping does not matter because exp(x - m') * exp(m' - m'') is exp(x - m'').
#ifndef TDKIT_LOWERING_ANALYSIS_RECURRENCE_H
#define TDKIT_LOWERING_ANALYSIS_RECURRENCE_H

#include "lowering/analysis/trips.h"

// A row is "empty" while its peak is minus infinity. Then m - m' is NaN, which many kernels avoid
// with a guard: a select that tests for an empty row.
typedef struct {
  int position;               // Among the carried values.
  MlirOperation reduce, max;  // rowmax and max above.
  MlirValue scores;
  int row_axis, axis;    // Of the scores. The first is NO_AXIS if there is one row.
  ir_values_t scale;     // x is the scores times these, and rowmax is scaled instead.
  bool carries_guard;    // The guard's stand-in for an empty row becomes the next peak.
  bool has_bare_fade;    // Some fade is NaN in an empty row.
  bool has_bare_weight;  // Some weight is.
  bool has_safe_fade;    // Some fade is not.
  bool may_hide_nan;     // A select may keep a NaN among the scores out of some rescaled sum.
  bool needs_full_rows;  // Any trip, not only the first, may be NaN if all its scores are masked.
  ir_ops_t shifts;       // The subtractions whose second operand is the peak under a guard.
  VEC(int) sums;         // The positions of the sums that are rescaled to this peak,
  VEC(int) totals;       // and of those among them that add up the bare weights.
} peak_t;

typedef struct {
  trips_t trips;
  bool must_walk;  // Whether the terms of consecutive trips have to lie side by side.
  VEC(peak_t) peaks;
  bool rescales_dot;
  bool rounds_weights;  // To a narrower float.
  int64_t length;       // Of the longest axis that is folded away.
} recurrence_t;

// Whether `loop` is an scf.for without effects whose carried values are all as above. If they
// `must_walk`, trips_merge then builds a body that does the work of several trips.
bool recurrence_match(arena_t *arena, MlirOperation loop, bool must_walk,
                      recurrence_t *out_recurrence);

#endif
