// Joins loops that follow each other, so that one software pipeline runs through them all.
#ifndef TDKIT_LOWERING_TRANSFORMS_CHAIN_LOOPS_H
#define TDKIT_LOWERING_TRANSFORMS_CHAIN_LOOPS_H

#include "dialect/ir_build.h"

// Whether `next` goes on with the carried values of the last loop of `chain`, makes each in the
// same stage (PIPELINE_STAGE), and is kept from it only by arithmetic that needs none of them.
bool chain_continues(arena_t *arena, ir_ops_t chain, MlirOperation next);

// Replaces the loops of `chain` with one that has the trips of each in turn, and returns it. The
// ops of their bodies must be sorted by stage.
MlirOperation chain_loops(arena_t *arena, ir_ops_t chain);

#endif
