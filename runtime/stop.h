// Ending a launch or a graph early, when the device's `should_stop` hook says so.
#ifndef TDKIT_RUNTIME_STOP_H
#define TDKIT_RUNTIME_STOP_H

#include <pthread.h>
#include <tdkit/runtime.h>

enum { STOP_POLL_NANOSECONDS = 10000000 };

// One for each call. Any thread may read `is_requested`; the rest is for the thread that made the
// call, and on another cache line because it changes with each program.
typedef struct stop_t {
  const td_device_options_t *options;
  pthread_t caller;
  _Atomic bool is_requested;
  _Alignas(64) int64_t next_poll;
  int64_t latest_time;
  int32_t ticks_to_skip, ticks_skipped;
} stop_t;

static inline stop_t stop_begin(const td_device_options_t *options) {
  return (stop_t){.options = options, .caller = pthread_self()};
}

// Whether there is a hook, and this is the thread that asks it.
static inline bool stop_is_polled_here(const stop_t *stop) {
  return stop->options->should_stop && pthread_equal(stop->caller, pthread_self());
}

// Asks the hook, if it is polled here and the time has come. Returns `is_requested`.
bool stop_poll(stop_t *stop);

// stop_poll for use between programs, which may take less time than reading a clock. Only for the
// thread where it is polled.
static inline void stop_tick(stop_t *stop) {
  if (++stop->ticks_skipped > stop->ticks_to_skip) stop_poll(stop);
}

#endif  // TDKIT_RUNTIME_STOP_H
