// Values of a loop body that walk along an axis: those of consecutive trips, laid side by side,
// are what the same ops would compute on longer tensors.
#ifndef TDKIT_LOWERING_ANALYSIS_TRIPS_H
#define TDKIT_LOWERING_ANALYSIS_TRIPS_H

#include "dialect/ir_build.h"

typedef struct {
  arena_t *arena;
  MlirOperation loop;  // An scf.for with a constant step and no effects.
  map_t varies;        // What is known so far, by value.
  map_t walks;
} trips_t;

// Whether `value` walks along `axis`, and so depends on no carried value.
bool trips_walk(trips_t *trips, MlirValue value, int axis);

// The body of a new loop, one trip of which stands for `count` old ones.
typedef struct {
  trips_t *trips;
  ir_builder_t *b;
  int count;
  map_t made[1 + IR_MAX_RANK];  // Along no axis, then along each.
} trips_batch_t;

trips_batch_t trips_batch(trips_t *trips, ir_builder_t *b, MlirValue index, int count);

// The values that `value` has in the trips of a batch, side by side. It must walk along `axis`.
MlirValue trips_join(trips_batch_t *batch, MlirValue value, int axis);

#endif
