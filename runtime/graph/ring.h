// Places temporaries in the ring. Their lives are known before the graph runs, so a full ring is
// just more edges: a temporary's launches wait for those of the temporaries that it replaces. These
// are always earlier ones, so there can be no deadlock.
#ifndef TDKIT_RUNTIME_GRAPH_RING_H
#define TDKIT_RUNTIME_GRAPH_RING_H

#include "base/arena.h"
#include "runtime/graph/recording.h"

typedef struct place_t {
  int64_t offset;         // -1 if no launch is given the temporary.
  VEC(int32_t) replaced;  // The temporaries that had these bytes last.
} place_t;

typedef struct ring_t {
  place_t *places;  // For each temporary.
  size_t used_bytes;
} ring_t;

td_status_t ring_place(arena_t *arena, const recording_t *recording, ring_t *out_ring,
                       td_error_t *error);

#endif  // TDKIT_RUNTIME_GRAPH_RING_H
