// The iterations of a loop in which a set of conditions all hold.
//
// A condition that is linear in the loop's index holds on one side of some point, so together they
// hold on one run of iterations: the interior. Its ends are computed before the loop, in 64 bits.
#ifndef TDKIT_LOWERING_ANALYSIS_INTERIOR_H
#define TDKIT_LOWERING_ANALYSIS_INTERIOR_H

#include "dialect/ir_build.h"
#include "lowering/analysis/logic.h"
#include "lowering/analysis/range.h"

typedef struct {
  MlirOperation loop;
  ranges_t *ranges;         // Of the loop's body.
  int index;                // The number of the loop's index among the variables of `ranges`.
  conditions_t conditions;  // On the index; all hold in the interior.
  literals_t invariants;    // Loop-invariant flags. If one is false, the interior is empty.
} interior_t;

// Starts with the whole loop as the interior. `loop` must pass loop_is_counted and have had its
// invariant scalars hoisted. `analyses` is the cache of ranges_in.
interior_t interior_of(map_t *analyses, MlirOperation loop);

// Narrows the interior to where the scalar `flag` is true. Returns false, changing nothing, if
// that is not a run of iterations or would provably leave none.
bool interior_require(interior_t *interior, MlirValue flag);

// Whether the interior is known to be the whole loop.
bool interior_is_everything(const interior_t *interior);

typedef struct {
  MlirValue begin, end;  // Null where the interior always reaches that end of the loop.
} interior_ends_t;

// Emits code before the loop that computes the interior [begin, end). Each end is the index of an
// iteration, or the loop's upper bound.
interior_ends_t interior_emit_ends(const interior_t *interior);

#endif
