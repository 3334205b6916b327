// A word that threads wait on until it changes. They spin briefly, then sleep.
#ifndef TDKIT_RUNTIME_CPU_BEACON_H
#define TDKIT_RUNTIME_CPU_BEACON_H

#include "runtime/stop.h"

// Counting sleepers saves the system call when there are none.
typedef struct beacon_t {
  _Atomic uint32_t value, sleepers;
} beacon_t;

// Returns once the value is not `seen`. Meanwhile it goes on polling `stop`, which may be NULL.
void beacon_await_change(beacon_t *beacon, uint32_t seen, stop_t *stop);

// Wakes up to `threads` sleepers, after the value has changed.
void beacon_wake(beacon_t *beacon, int threads);

#endif  // TDKIT_RUNTIME_CPU_BEACON_H
