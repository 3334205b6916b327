#ifndef TDKIT_BASE_CLOCK_H
#define TDKIT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

// Nanoseconds on a clock that only moves forward.
static inline int64_t clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * 1000000000LL) + now.tv_nsec;
}

#endif  // TDKIT_BASE_CLOCK_H
