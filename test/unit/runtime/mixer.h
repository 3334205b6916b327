// A kernel in C for tests of graphs. Each element of `target` becomes a hash of its old value and
// of all that the launch reads, so any two launches that run in the wrong order change the result.
#ifndef TDKIT_TEST_RUNTIME_MIXER_H
#define TDKIT_TEST_RUNTIME_MIXER_H

#include <stdint.h>
#include <tdkit/abi.h>

enum { MIXER_RANK = 3, MIXER_FAILS = 1, MIXER_OVERWRITES = 2, MIXER_LINE = 7 };

typedef struct mixer_view_t {
  char *base;
  int64_t shape[MIXER_RANK], strides[MIXER_RANK];
  int64_t pads_with_nan;
} mixer_view_t;

// The kernel's slots.
typedef struct mixer_slots_t {
  int64_t salt, flags;
  int64_t counter;       // The address of an int, which counts the programs. No graph knows of it.
  mixer_view_t source;   // Of i8, read.
  mixer_view_t target;   // Of i16, read and written.
  const uint8_t *extra;  // One more byte that is read, unless it is NULL.
} mixer_slots_t;

static inline int64_t mixer_count(const int64_t shape[MIXER_RANK]) {
  return shape[0] * shape[1] * shape[2];
}

// The offset in elements of the element number `index`.
static inline int64_t mixer_offset(const int64_t shape[MIXER_RANK],
                                   const int64_t strides[MIXER_RANK], int64_t index) {
  return (index % shape[2] * strides[2]) + (index / shape[2] % shape[1] * strides[1]) +
         (index / shape[2] / shape[1] * strides[0]);
}

#endif  // TDKIT_TEST_RUNTIME_MIXER_H
