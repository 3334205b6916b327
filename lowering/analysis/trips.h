// Merges consecutive iterations (trips) of a loop into one that works on longer tensors.
//
// A value "walks" along an axis if its values in consecutive trips, concatenated along that axis,
// are what the same ops compute on longer tensors. A read of rows [16 i, 16 i + 16) in trip i walks
// along axis 0, and so does any elementwise function of it.
#ifndef TDKIT_LOWERING_ANALYSIS_TRIPS_H
#define TDKIT_LOWERING_ANALYSIS_TRIPS_H

#include "dialect/ir_build.h"

typedef struct {
  arena_t *arena;
  MlirOperation loop;  // An scf.for with a constant step and no effects.
  map_t varies;        // Cache, by value: whether it differs between trips.
  map_t walks;         // Cache, by value: the axes that it is known to walk along.
} trips_t;

// Whether `value` walks along `axis`, and so depends on no carried value.
bool trips_walk(trips_t *trips, MlirValue value, int axis);

// The body of a new loop, one trip of which stands for `count` old ones.
typedef struct {
  trips_t *trips;
  ir_builder_t *b;
  int count;
  map_t made[1 + IR_MAX_RANK];  // From old values to new: [0] unjoined, [1 + a] joined along a.
} trips_batch_t;

trips_batch_t trips_batch(trips_t *trips, ir_builder_t *b, MlirValue index, int count);

// Emits the concatenation along `axis` of `value` in each trip of the batch. It must walk along it.
MlirValue trips_join(trips_batch_t *batch, MlirValue value, int axis);

#endif
