// Computes a scalar before the kernel does. The answer is exact in this iteration of this program.
// For the next of either it is a guess, fit for prefetching: what is loaded is taken to stay.
#ifndef TDKIT_LOWERING_CPU_PLAN_LOOKAHEAD_H
#define TDKIT_LOWERING_CPU_PLAN_LOOKAHEAD_H

#include "dialect/ir_build.h"

typedef struct {
  ir_builder_t *b;
  MlirOperation place;   // What exists before this op need not be recomputed.
  bool in_next_program;  // Otherwise in this one.
  map_t values;          // The answers so far. Put a loop's next index here to begin with.
} lookahead_t;

// Null if there is no telling, as for a scalar that is loaded after `place`.
MlirValue lookahead_value(lookahead_t *ahead, MlirValue scalar);

#endif
