// Places buffers in one memory so that those alive at the same time do not overlap.
#ifndef TDKIT_LOWERING_ANALYSIS_ALLOCATE_H
#define TDKIT_LOWERING_ANALYSIS_ALLOCATE_H

#include "dialect/ir.h"

// A live range: positions on a timeline_t, both ends included.
typedef struct {
  int first, last;
} lifetime_t;

// Numbers the ops of a function in program order. An op's span covers the ops nested in it.
typedef struct {
  map_t spans;
} timeline_t;

timeline_t timeline_of(arena_t *arena, MlirOperation function);
lifetime_t timeline_span(const timeline_t *timeline, MlirOperation op);

// Extends the `lifetime` of a buffer that the op `birth` defines, to cover `use`. A use inside a
// loop that does not contain `birth` keeps the buffer alive for that whole loop.
void timeline_extend(const timeline_t *timeline, lifetime_t *lifetime, MlirOperation birth,
                     MlirOperation use);

typedef struct {
  int64_t bytes;
  lifetime_t lifetime;
  int64_t offset;  // Set by allocate_offsets.
} allocation_t;

// Sets every offset, first fit from the largest down, and returns the bytes needed in all.
int64_t allocate_offsets(arena_t *arena, allocation_t *buffers, int count, int64_t alignment);

#endif
