#ifndef TDKIT_BASE_CLOCK_H
#define TDKIT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (now.tv_sec * 1000000000LL) + now.tv_nsec;
}

// Nanoseconds on a clock that only moves forward.
static inline int64_t clock_now(void) { return clock_read(CLOCK_MONOTONIC); }

// The same in steps of a few milliseconds, and several times cheaper to read.
static inline int64_t clock_coarse(void) { return clock_read(CLOCK_MONOTONIC_COARSE); }

#endif  // TDKIT_BASE_CLOCK_H
