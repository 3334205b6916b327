// Values of a loop body that walk along an axis: those of consecutive trips, laid side by side,
// are what the same ops would compute on longer tensors.
#ifndef TDKIT_LOWERING_ASCEND_TRIPS_H
#define TDKIT_LOWERING_ASCEND_TRIPS_H

#include "dialect/ir_build.h"

typedef struct {
  arena_t *arena;
  MlirOperation loop;  // An scf.for with a constant step and no effects.
  map_t varies;        // What is known so far, by value.
  map_t walks;
  map_t folds;  // The reductions and dots that fold the walked axis away.
} trips_t;

// Whether `value` is the same in every trip.
bool trips_agree(trips_t *trips, MlirValue value);

// Whether `value` walks along `axis`, and so depends on no carried value.
bool trips_walk(trips_t *trips, MlirValue value, int axis);

// Builds, in the body of a loop like the old one, a trip that does the work of `count`. Returns
// what it yields.
ir_values_t trips_merge(const trips_t *trips, ir_builder_t *b, int count);

#endif
