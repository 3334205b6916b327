// The caller opens a job, works on it, closes it, and waits only for the helpers that joined while
// it was open. So a short job never waits for a sleeping thread to wake. There are no locks, which
// a fork could leave held.
#include "runtime/cpu/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"

// Long enough to span the gap between launches from Python, and about what a wake-up costs.
enum { SPIN_NANOSECONDS = 50000 };

// A word that threads wait on. Counting sleepers saves the system call when there are none.
typedef struct signal_t {
  _Atomic uint32_t value, sleepers;
} signal_t;

enum { JOB_OPEN = 1 << 30 };

struct pool_t {
  signal_t jobs;    // Counts the jobs so far.
  signal_t joined;  // JOB_OPEN, plus the number of helpers working on the job.
  _Atomic bool stopping;
  _Atomic uint32_t owner;  // The `generation` of the thread using the pool, or 0.

  // Written by the owner while no job is open and no helper is working.
  _Atomic uint32_t max_helpers;
  void (*body)(void *);
  void *context;
  uint32_t generation;  // The one in which the helpers were started.
  int32_t helper_count;
  pthread_t helpers[POOL_MAX_THREADS];
};

// Counts forks: it rises in each child, where no other thread survives. So state from an earlier
// generation, such as helpers or an owner, is known to be stale.
static uint32_t generation = 1;
static void enter_child(void) { ++generation; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, enter_child); }

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}

static void await_change(signal_t *signal, uint32_t seen) {
  int64_t deadline = clock_now() + SPIN_NANOSECONDS;
  while (signal->value == seen && clock_now() < deadline) relax();
  while (signal->value == seen) {
    ++signal->sleepers;
    syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, seen, NULL);
    --signal->sleepers;
  }
}

static void wake(signal_t *signal, int threads) {
  if (signal->sleepers) syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, threads);
}

static bool try_join(pool_t *pool) {
  uint32_t joined = pool->joined.value;
  while (joined >= JOB_OPEN && joined - JOB_OPEN < pool->max_helpers) {
    if (atomic_compare_exchange_weak(&pool->joined.value, &joined, joined + 1)) return true;
  }
  return false;
}

static void *help(void *argument) {
  pool_t *pool = argument;
  for (uint32_t seen = pool->jobs.value; !pool->stopping; seen = pool->jobs.value) {
    if (try_join(pool)) {
      pool->body(pool->context);
      if (--pool->joined.value == 0) wake(&pool->joined, 1);
    }
    if (!pool->stopping) await_change(&pool->jobs, seen);
  }
  return NULL;
}

// Helpers block asynchronous signals, so that the host's own threads receive them. If a helper
// cannot start, the others do its work.
static void start_helpers(pool_t *pool, int32_t count) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF};
  for (int i = 0; i < COUNT_OF(own); ++i) sigdelset(&blocked, own[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  while (pool->helper_count < count &&
         !pthread_create(&pool->helpers[pool->helper_count], NULL, help, pool)) {
    pthread_setname_np(pool->helpers[pool->helper_count++], "tdkit-worker");
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void forget_helpers_lost_in_fork(pool_t *pool) {
  if (pool->generation == generation) return;
  pool->generation = generation;
  pool->helper_count = 0;
  pool->jobs.sleepers = pool->joined.sleepers = pool->joined.value = 0;
}

pool_t *pool_create(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  return calloc(1, sizeof(pool_t));
}

void pool_destroy(pool_t *pool) {
  if (!pool) return;
  forget_helpers_lost_in_fork(pool);
  pool->stopping = true;
  ++pool->jobs.value;
  wake(&pool->jobs, INT_MAX);
  for (int32_t i = 0; i < pool->helper_count; ++i) pthread_join(pool->helpers[i], NULL);
  free(pool);
}

bool pool_try_run(pool_t *pool, int32_t threads, void (*body)(void *), void *context) {
  if (atomic_exchange(&pool->owner, generation) == generation) return false;
  forget_helpers_lost_in_fork(pool);
  int32_t helpers = (int32_t)min64(threads, POOL_MAX_THREADS) - 1;
  if (pool->helper_count < helpers) start_helpers(pool, helpers);

  pool->body = body;
  pool->context = context;
  pool->max_helpers = (uint32_t)helpers;
  pool->joined.value = JOB_OPEN;
  ++pool->jobs.value;
  wake(&pool->jobs, helpers);
  body(context);
  for (uint32_t inside = (pool->joined.value -= JOB_OPEN); inside; inside = pool->joined.value) {
    await_change(&pool->joined, inside);
  }
  pool->owner = 0;
  return true;
}

// The cgroup's quota, rounded up to whole CPUs, or LONG_MAX.
static long cpus_by_quota(void) {
  char line[64] = "";
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file) return LONG_MAX;
  bool was_read = fgets(line, sizeof line, file) != NULL;
  (void)fclose(file);
  char *rest = NULL;
  long quota = strtol(line, &rest, 10), period = strtol(rest, NULL, 10);
  return was_read && quota > 0 && period > 0 ? ((quota - 1) / period) + 1 : LONG_MAX;
}

int32_t pool_available_cpus(void) {
  cpu_set_t allowed;
  long cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                             : CPU_COUNT(&allowed);
  return (int32_t)max64(1, min64(cpus, cpus_by_quota()));
}
