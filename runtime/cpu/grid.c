#include "runtime/cpu/grid.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "runtime/cpu/beacon.h"
#include "runtime/cpu/loader.h"
#include "runtime/cpu/programs.h"

// Work shorter than this is done sooner by the caller alone than by sharing it out.
enum { SHORT_NANOSECONDS = 10000 };

typedef struct run_t {
  team_t team;
  const device_launch_t *launch;
  td_error_t *error;
  uint64_t programs;
  _Alignas(64) progress_t progress;  // Apart from the rest, since every thread writes it.
  beacon_t long_claims;              // How many claims of several programs are being run.
} run_t;

static bool has_more(const run_t *run) {
  return run->progress.claimed < run->programs && !run->progress.failed &&
         !run->team.stop->is_requested;
}

// Claims up to `count` programs and runs them. Returns how many: 0 if this thread can do no more.
static uint64_t run_claim(run_t *run, uint64_t count) {
  scratch_t *scratch = has_more(run) ? scratch_take(run->launch->artifact->scratch_bytes) : NULL;
  if (!scratch) return 0;
  claim_t claim = programs_claim(run->launch, &run->progress, count);
  programs_run(&run->team, run->launch, &run->progress, claim, scratch, run->error);
  scratch_give_back(scratch);
  return claim.count;
}

static uint64_t run_shared_claim(run_t *run) {
  uint64_t count = programs_fair_share(run->launch, &run->progress, run->team.threads);
  bool is_watched = count > 1 && run->team.cpu->options->should_stop;
  if (is_watched) ++run->long_claims.value;
  count = run_claim(run, count);
  if (is_watched && --run->long_claims.value == 0) beacon_wake(&run->long_claims, 1);
  return count;
}

// The caller may run out of work while another thread has many slow programs to go. Only the caller
// can hear of a stop, so it keeps listening.
static void outlast_long_claims(run_t *run) {
  for (uint32_t open = run->long_claims.value; open; open = run->long_claims.value) {
    beacon_await_change(&run->long_claims, open, run->team.stop);
  }
}

// Records the mean time of a program, from which the next launch predicts whether it is short.
static void record_program_time(const run_t *run, int64_t nanoseconds, uint64_t programs) {
  loaded_code_t *code = run->launch->code;
  if (!programs) return;
  atomic_store_explicit(&code->program_nanoseconds, 1 + (nanoseconds / (int64_t)programs),
                        memory_order_relaxed);
}

static void work(void *context) {
  run_t *run = context;
  int64_t start = clock_now();
  uint64_t done = 0;
  for (uint64_t count = run_shared_claim(run); count; count = run_shared_claim(run)) done += count;
  record_program_time(run, clock_now() - start, done);
  if (stop_is_polled_here(run->team.stop)) outlast_long_claims(run);
}

// While another launch has the pool, runs claims on this thread and tries again after each.
static void share_out(run_t *run) {
  while (!cpu_try_run(run->team.cpu, run->team.threads, work, run) && run_shared_claim(run)) {
  }
}

static bool looks_short(const run_t *run) {
  const loaded_code_t *code = run->launch->code;
  uint64_t each = (uint64_t)code->program_nanoseconds;
  return each && run->programs <= SHORT_NANOSECONDS / each && !run->launch->artifact->may_spin;
}

// Runs a launch that looks short on the calling thread, in growing claims. If it takes too long
// after all, the other threads join in for the rest.
static void start_alone(run_t *run) {
  int64_t start = clock_now(), elapsed = 0;
  uint64_t done = 0;
  while (elapsed < 2 * SHORT_NANOSECONDS) {
    uint64_t count = run_claim(run, 1 + (2 * done));
    if (!count) break;
    done += count;
    elapsed = clock_now() - start;
  }
  record_program_time(run, elapsed, done);
  if (has_more(run)) share_out(run);
}

td_status_t grid_run(const cpu_t *cpu, const device_launch_t *launch, void *workspace,
                     td_error_t *error) {
  stop_t stop = stop_begin(cpu->options);
  run_t run = {.team = {cpu, cpu_thread_count(cpu), &stop, PTHREAD_MUTEX_INITIALIZER},
               .launch = launch,
               .error = error,
               .programs = device_launch_programs(launch),
               .progress = {.workspace = workspace}};
  if ((uint64_t)run.team.threads > run.programs) run.team.threads = (int32_t)run.programs;
  int64_t start = cpu->trace ? clock_now() : 0;
  if (run.team.threads == 1) {
    while (run_claim(&run, run.programs)) {
    }
  } else if (looks_short(&run)) {
    start_alone(&run);
  } else {
    share_out(&run);
  }
  if (cpu->trace) trace_span(cpu->trace, launch->artifact->entry, start, "grid", launch->grid);
  if (run.progress.failed) return TD_KERNEL_FAILED;
  if (stop.is_requested) {
    return error_set(error, TD_CANCELLED, "kernel '%s' was stopped", launch->artifact->entry);
  }
  return has_more(&run) ? programs_lack_scratch(launch->artifact, error) : TD_OK;
}
