#include "runtime/cpu/beacon.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// Long enough to span the gap between launches from Python, and about what a wake-up costs.
enum { SPIN_NANOSECONDS = 50000 };

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

void beacon_await_change(beacon_t *beacon, uint32_t seen, stop_t *stop) {
  int64_t deadline = clock_now() + SPIN_NANOSECONDS;
  while (beacon->value == seen && clock_now() < deadline) relax();
  bool polls = stop && stop_is_polled_here(stop);
  const struct timespec until_poll = {.tv_nsec = STOP_POLL_NANOSECONDS};
  while (beacon->value == seen) {
    ++beacon->sleepers;
    syscall(SYS_futex, &beacon->value, FUTEX_WAIT_PRIVATE, seen, polls ? &until_poll : NULL);
    --beacon->sleepers;
    if (polls) stop_poll(stop);
  }
}

void beacon_wake(beacon_t *beacon, int threads) {
  if (beacon->sleepers) syscall(SYS_futex, &beacon->value, FUTEX_WAKE_PRIVATE, threads);
}
