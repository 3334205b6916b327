// Regroups the trips of a loop into longer ones. A target chooses how long; this does the rest.
#ifndef TDKIT_LOWERING_TRANSFORMS_BATCH_TRIPS_H
#define TDKIT_LOWERING_TRANSFORMS_BATCH_TRIPS_H

#include "lowering/analysis/recurrence.h"
#include "lowering/pass.h"

enum { BATCH_MAX_TRIPS = 64 };

// In a loop of at least `least` trips, `count` run as one for as long as that leaves `spare`.
typedef struct {
  int64_t count, least, spare;
} batching_t;

typedef VEC(batching_t) batchings_t;

// The fewest trips that a loop must have for batches of `count` to keep its accuracy.
int64_t batch_least_trips(const recurrence_t *recurrence, int64_t count);

// Puts a loop for each of `batchings` in front of that of `recurrence`, whose terms must walk. Each
// takes the trips that the one before leaves, and the old loop takes the rest.
void batch_trips(pass_t *pass, recurrence_t *recurrence, batchings_t batchings);

#endif
