// Merges consecutive iterations (trips) of a loop into one that works on longer tensors.
//
// A value "walks" along an axis if its values in consecutive trips, concatenated along that axis,
// are what the same ops compute on longer tensors. A read of rows [16 i, 16 i + 16) in trip i walks
// along axis 0, and so does any elementwise function of it.
//
// That may depend on strides and offsets that are known only at run time. The analysis then emits
// a test in front of the loop, and leaves what it does not use to canonicalisation.
#ifndef TDKIT_LOWERING_ANALYSIS_TRIPS_H
#define TDKIT_LOWERING_ANALYSIS_TRIPS_H

#include "dialect/ir_build.h"

// The most changeable thing that a value depends on.
typedef enum { VARIES_NEVER, VARIES_WITH_INDEX, VARIES_WITH_CARRIED } variation_t;

typedef struct {
  MlirOperation loop;  // An scf.for without effects.
  ir_builder_t b;      // In front of it.
  MlirValue holds;     // All that was found to walk does so if this i1 is true.
  map_t variations, findings, firsts;
  map_t folds;  // The reductions and dots that take in a whole batch: see trips_fold.
  int depth;    // Of the recursion.
} trips_t;

trips_t trips_of(arena_t *arena, MlirOperation loop);

variation_t trips_variation(const trips_t *trips, MlirValue value);

// Whether `value` walks along `axis`, and so depends on no carried value.
bool trips_walk(trips_t *trips, MlirValue value, int axis);

// The scalar `value` as it is in the first trip, computed in front of the loop; null if that would
// take more than cheap arithmetic.
MlirValue trips_first(trips_t *trips, MlirValue value);

// Adds the i1 `condition`, which is computed in front of the loop, to `holds`.
void trips_require(trips_t *trips, MlirValue condition);

// Notes that the reduction or dot `op` folds away an axis along which the trips are to be joined.
void trips_fold(trips_t *trips, MlirOperation op);

// Emits the body of a loop in which one trip stands for `count` old ones, the first of them at
// `index`. Returns the next carried values. The caller has made sure that they mean the same.
ir_values_t trips_merge(trips_t *trips, ir_builder_t *b, int64_t count, MlirValue index,
                        ir_values_t carried);

#endif
