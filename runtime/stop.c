#include "runtime/stop.h"

#include "base/clock.h"

// Bounds the delay when slow programs follow fast ones.
enum { MAX_TICKS_TO_SKIP = 7 };

bool stop_poll(stop_t *stop) {
  if (stop->is_requested || !stop_is_polled_here(stop)) return stop->is_requested;
  int64_t now = clock_coarse();
  if (now != stop->latest_time) {
    stop->ticks_to_skip = 0;
  } else if (stop->ticks_to_skip < MAX_TICKS_TO_SKIP) {
    ++stop->ticks_to_skip;
  }
  stop->ticks_skipped = 0;
  stop->latest_time = now;
  if (now < stop->next_poll) return false;
  bool has_just_begun = !stop->next_poll;
  stop->next_poll = now + STOP_POLL_NANOSECONDS;
  if (!has_just_begun) stop->is_requested = stop->options->should_stop(stop->options->stop_user);
  return stop->is_requested;
}
