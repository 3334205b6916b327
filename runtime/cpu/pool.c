// The caller opens a job, works on it, closes it, and waits only for the helpers that joined while
// it was open. So a short job never waits for a sleeping thread to wake. There are no locks, which
// a fork could leave held.
#include "runtime/cpu/pool.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "runtime/cpu/beacon.h"

enum { JOB_OPEN = 1 << 30, RETRY_MICROSECONDS = 50 };

struct pool_t {
  beacon_t jobs;    // Counts the jobs so far.
  beacon_t joined;  // JOB_OPEN, plus the number of helpers working on the job.
  _Atomic bool stopping;
  _Atomic uint32_t owner;       // The `generation` of the thread using the pool, or 0.
  _Atomic uint32_t next_owner;  // Likewise, for a thread that is waiting for it.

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

// For each thread, the pool whose job it is working on, and which it can therefore not wait for.
static pthread_key_t working_for;
static bool is_set_up;

static void set_up(void) {
  is_set_up = !pthread_atfork(NULL, NULL, enter_child) && !pthread_key_create(&working_for, NULL);
}

static void work_on_job(const pool_t *pool) {
  const void *outer = pthread_getspecific(working_for);
  pthread_setspecific(working_for, pool);
  pool->body(pool->context);
  pthread_setspecific(working_for, outer);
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
      work_on_job(pool);
      if (--pool->joined.value == 0) beacon_wake(&pool->joined, 1);
    }
    if (!pool->stopping) beacon_await_change(&pool->jobs, seen, NULL);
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
  pthread_once(&once, set_up);
  return is_set_up ? calloc(1, sizeof(pool_t)) : NULL;
}

void pool_destroy(pool_t *pool) {
  if (!pool) return;
  forget_helpers_lost_in_fork(pool);
  pool->stopping = true;
  ++pool->jobs.value;
  beacon_wake(&pool->jobs, INT_MAX);
  for (int32_t i = 0; i < pool->helper_count; ++i) pthread_join(pool->helpers[i], NULL);
  free(pool);
}

static bool try_take(_Atomic uint32_t *role) {
  return atomic_exchange(role, generation) != generation;
}

// Returns how many of `threads` there are, with the caller.
static int32_t gather_threads(pool_t *pool, int32_t threads) {
  forget_helpers_lost_in_fork(pool);
  int32_t helpers = (int32_t)min64(threads, POOL_MAX_THREADS) - 1;
  if (pool->helper_count < helpers) start_helpers(pool, helpers);
  return 1 + (int32_t)min64(helpers, pool->helper_count);
}

static void run_job(pool_t *pool, int32_t threads, void (*body)(void *), void *context) {
  pool->body = body;
  pool->context = context;
  pool->max_helpers = (uint32_t)threads - 1;
  pool->joined.value = JOB_OPEN;
  ++pool->jobs.value;
  beacon_wake(&pool->jobs, threads - 1);
  work_on_job(pool);
  for (uint32_t inside = (pool->joined.value -= JOB_OPEN); inside; inside = pool->joined.value) {
    beacon_await_change(&pool->joined, inside, NULL);
  }
}

bool pool_try_run(pool_t *pool, int32_t threads, void (*body)(void *), void *context) {
  if (pool->next_owner == generation || !try_take(&pool->owner)) return false;
  run_job(pool, gather_threads(pool, threads), body, context);
  pool->owner = 0;
  return true;
}

// Returns false if the host asked to stop first.
static bool wait_to_take(_Atomic uint32_t *role, stop_t *stop) {
  while (!try_take(role)) {
    if (stop_poll(stop)) return false;
    usleep(RETRY_MICROSECONDS);
  }
  return true;
}

td_status_t pool_run_on_all(pool_t *pool, int32_t threads, void (*body)(void *), void *context,
                            stop_t *stop, td_error_t *error) {
  if (pthread_getspecific(working_for) == pool) {
    return error_set(error, TD_UNSUPPORTED, "programs cannot start together from inside a launch");
  }
  if (!wait_to_take(&pool->next_owner, stop)) return TD_OK;
  bool is_taken = wait_to_take(&pool->owner, stop);
  pool->next_owner = 0;
  if (!is_taken) return TD_OK;
  int32_t gathered = gather_threads(pool, threads);
  if (gathered == threads) run_job(pool, threads, body, context);
  pool->owner = 0;
  if (gathered == threads) return TD_OK;
  return error_set(error, TD_OUT_OF_MEMORY, "only %d of %d threads could be started", gathered,
                   threads);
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
