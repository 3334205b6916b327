// Programs differ in cost (causal attention's by a factor of the sequence length), so threads claim
// them as they go: many at a time at first, and one by one near the end.
#include "runtime/cpu/grid.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/sized.h"
#include "runtime/cpu/libm.h"
#include "runtime/cpu/loader.h"
#include "runtime/cpu/print.h"
#include "runtime/cpu/scratch.h"

// A claim takes 1 / CLAIMS_PER_SHARE of (programs left / threads).
enum { CLAIMS_PER_SHARE = 16 };

// Work shorter than this is done sooner by the caller alone than by sharing it out.
enum { SHORT_NANOSECONDS = 10000 };

typedef struct run_t {
  const cpu_t *cpu;
  const device_launch_t *launch;
  void *workspace;
  td_error_t *error;
  uint64_t programs;
  int32_t threads;
  _Atomic bool failed;
  td_abi_status_t status;
  pthread_mutex_t print_mutex;
  _Alignas(64) _Atomic uint64_t next;  // On a cache line of its own, since every thread writes it.
} run_t;

typedef struct worker_t {
  td_abi_call_t call;  // First, so that the host callbacks can cast `call` to its worker.
  run_t *run;
  int32_t program[3];
} worker_t;

static void host_fail(const td_abi_call_t *call, const char *file, int32_t line,
                      const char *message) {
  const worker_t *worker = (const worker_t *)call;
  run_t *run = worker->run;
  if (atomic_exchange(&run->failed, true)) return;
  run->status = (td_abi_status_t){1, {worker->program[0], worker->program[1], worker->program[2]}};
  artifact_check_t check = {.file = file, .line = line, .message = message};
  device_report_failure(run->launch->artifact, &check, &run->status, run->error);
}

static void host_print(const td_abi_call_t *call, const char *prefix, const int32_t *indices,
                       int32_t rank, int32_t format, uint64_t bits) {
  const worker_t *worker = (const worker_t *)call;
  const td_device_options_t *options = worker->run->cpu->options;
  if (!options->print) return;
  print_line_t line = print_format(worker->program, prefix, indices, rank, format, bits);
  pthread_mutex_lock(&worker->run->print_mutex);
  options->print(options->print_user, line.text);
  pthread_mutex_unlock(&worker->run->print_mutex);
}

#define LIBM_ENTRY(name, operands) libm_##name,
static const td_abi_host_t host = {.fail = host_fail,
                                   .print = host_print,
                                   .fma = fma,
                                   .fmaf = fmaf,
                                   .libm = {TD_ABI_LIBM(LIBM_ENTRY)}};

// Runs programs `first` to `end` - 1, with x varying fastest.
static void run_programs(worker_t *worker, uint64_t first, uint64_t end) {
  const run_t *run = worker->run;
  const loaded_code_t *code = run->launch->code;
  const int32_t *grid = run->launch->grid;
  trace_t *trace = run->cpu->trace;
  int32_t *program = worker->program;
  program[0] = (int32_t)(first % grid[0]);
  program[1] = (int32_t)(first / grid[0] % grid[1]);
  program[2] = (int32_t)(first / grid[0] / grid[1]);
  for (uint64_t index = first; index < end && !run->failed; ++index) {
    int64_t start = trace ? clock_now() : 0;
    code->entry(&worker->call, program[0], program[1], program[2]);
    if (trace) trace_span(trace, run->launch->artifact->entry, start, "program", program);
    for (int axis = 0; axis < 3 && ++program[axis] == grid[axis]; ++axis) program[axis] = 0;
  }
}

// Claims up to `count` programs and runs them. Returns how many: 0 if this thread can do no more.
static uint64_t run_claim(run_t *run, uint64_t count) {
  if (run->next >= run->programs || run->failed) return 0;
  const device_launch_t *launch = run->launch;
  scratch_t *scratch = scratch_take(launch->artifact->scratch_bytes);
  if (!scratch) return 0;
  worker_t worker = {.run = run,
                     .call = {.slots = launch->slots,
                              .scratch = scratch->bytes,
                              .workspace = run->workspace,
                              .status = &run->status,
                              .host = &host,
                              .grid = {launch->grid[0], launch->grid[1], launch->grid[2]}}};
  uint64_t first = atomic_fetch_add(&run->next, count);
  uint64_t left = first < run->programs ? run->programs - first : 0;
  if (count > left) count = left;
  run_programs(&worker, first, first + count);
  scratch_give_back(scratch);
  return count;
}

static uint64_t run_shared_claim(run_t *run) {
  uint64_t claimed = run->next, left = claimed < run->programs ? run->programs - claimed : 0;
  return run_claim(run, 1 + (left / run->threads / CLAIMS_PER_SHARE));
}

// Records the mean time of a program, from which the next launch predicts whether it is short.
static void record_program_time(const run_t *run, int64_t nanoseconds, uint64_t programs) {
  loaded_code_t *code = run->launch->code;
  if (!programs) return;
  atomic_store_explicit(&code->program_nanoseconds, 1 + (nanoseconds / (int64_t)programs),
                        memory_order_relaxed);
}

static void work(void *run) {
  int64_t start = clock_now();
  uint64_t done = 0;
  for (uint64_t count = run_shared_claim(run); count; count = run_shared_claim(run)) done += count;
  record_program_time(run, clock_now() - start, done);
}

// All zeros unless the host has lent its threads.
static td_parallel_for_t hook_of(const cpu_t *cpu) {
  const td_parallel_for_t *given = cpu->parallel_for;
  td_parallel_for_t hook = {0};
  if (given) SIZED_READ(td_parallel_for_t, given, &hook, NULL);
  return hook;
}

static void share_out(run_t *run) {
  td_parallel_for_t hook = hook_of(run->cpu);
  if (hook.run) {
    hook.run(hook.user, run->threads, work, run);
    return;
  }
  // While another launch has the pool, run claims on this thread and try again after each.
  while (!pool_try_run(run->cpu->pool, run->threads, work, run) && run_shared_claim(run)) {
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
  while (elapsed < 2 * SHORT_NANOSECONDS && run_claim(run, 1 + (2 * done))) {
    done = run->next < run->programs ? run->next : run->programs;
    elapsed = clock_now() - start;
  }
  record_program_time(run, elapsed, done);
  if (done < run->programs && !run->failed) share_out(run);
}

int32_t grid_thread_count(const cpu_t *cpu) {
  td_parallel_for_t hook = hook_of(cpu);
  int32_t threads = hook.thread_count ? hook.thread_count(hook.user) : cpu->threads;
  return threads > 1 ? threads : 1;
}

td_status_t grid_run(const cpu_t *cpu, const device_launch_t *launch, void *workspace,
                     td_error_t *error) {
  run_t run = {.cpu = cpu,
               .launch = launch,
               .workspace = workspace,
               .error = error,
               .programs = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
               .threads = grid_thread_count(cpu),
               .print_mutex = PTHREAD_MUTEX_INITIALIZER};
  if ((uint64_t)run.threads > run.programs) run.threads = (int32_t)run.programs;
  int64_t start = cpu->trace ? clock_now() : 0;
  if (run.threads == 1) {
    run_claim(&run, run.programs);
  } else if (looks_short(&run)) {
    start_alone(&run);
  } else {
    share_out(&run);
  }
  if (cpu->trace) trace_span(cpu->trace, launch->artifact->entry, start, "grid", launch->grid);
  if (run.failed) return TD_KERNEL_FAILED;
  if (run.next >= run.programs) return TD_OK;
  return error_set(error, TD_OUT_OF_MEMORY,
                   "cannot allocate %" PRIu64 " bytes of scratch memory for kernel '%s'",
                   launch->artifact->scratch_bytes, launch->artifact->entry);
}
