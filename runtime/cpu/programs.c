// Programs differ in cost (causal attention's by a factor of the sequence length), so threads claim
// them as they go: many at a time at first, and one by one near the end.
#include "runtime/cpu/programs.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "runtime/cpu/libm.h"
#include "runtime/cpu/loader.h"
#include "runtime/cpu/print.h"

// A fair claim takes 1 / CLAIMS_PER_SHARE of (programs left / threads).
enum { CLAIMS_PER_SHARE = 16 };

// Where a program may wait for an earlier one, dropping part of a claim could leave another thread
// waiting for ever. A stop lets such claims run to their end, so they are kept small.
enum { MAX_SPINNING_CLAIM = 4 };

typedef struct worker_t {
  td_abi_call_t call;  // First, so that the host callbacks can cast `call` to its worker.
  team_t *team;
  const artifact_t *artifact;
  progress_t *progress;
  td_error_t *error;
  bool failed_first;
  int32_t program[3];
} worker_t;

static void host_fail(const td_abi_call_t *call, const char *file, int32_t line,
                      const char *message) {
  worker_t *worker = (worker_t *)call;
  if (atomic_exchange(&worker->progress->failed, true)) return;
  worker->failed_first = true;
  const int32_t *program = worker->program;
  *call->status = (td_abi_status_t){1, {program[0], program[1], program[2]}};
  artifact_check_t check = {.file = file, .line = line, .message = message};
  device_report_failure(worker->artifact, &check, call->status, worker->error);
}

static void host_print(const td_abi_call_t *call, const char *prefix, const int32_t *indices,
                       int32_t rank, int32_t format, uint64_t bits) {
  const worker_t *worker = (const worker_t *)call;
  const td_device_options_t *options = worker->team->cpu->options;
  if (!options->print) return;
  print_line_t line = print_format(worker->program, prefix, indices, rank, format, bits);
  pthread_mutex_lock(&worker->team->print_mutex);
  options->print(options->print_user, line.text);
  pthread_mutex_unlock(&worker->team->print_mutex);
}

#define LIBM_ENTRY(name, operands) libm_##name,
static const td_abi_host_t host = {.fail = host_fail,
                                   .print = host_print,
                                   .fma = fma,
                                   .fmaf = fmaf,
                                   .libm = {TD_ABI_LIBM(LIBM_ENTRY)}};

static uint64_t programs_left(const device_launch_t *launch, uint64_t claimed) {
  uint64_t programs = device_launch_programs(launch);
  return claimed < programs ? programs - claimed : 0;
}

uint64_t programs_fair_share(const device_launch_t *launch, const progress_t *progress,
                             int32_t threads) {
  uint64_t left = programs_left(launch, progress->claimed);
  return threads == 1 ? left : 1 + (left / threads / CLAIMS_PER_SHARE);
}

claim_t programs_claim(const device_launch_t *launch, progress_t *progress, uint64_t count) {
  if (launch->artifact->may_spin && count > MAX_SPINNING_CLAIM) count = MAX_SPINNING_CLAIM;
  uint64_t first = atomic_fetch_add(&progress->claimed, count);
  uint64_t left = programs_left(launch, first);
  return (claim_t){first, count < left ? count : left};
}

claim_t programs_claim_rest(const device_launch_t *launch, progress_t *progress) {
  uint64_t first = atomic_exchange(&progress->claimed, device_launch_programs(launch));
  return (claim_t){first, programs_left(launch, first)};
}

bool programs_run(team_t *team, const device_launch_t *launch, progress_t *progress, claim_t claim,
                  scratch_t *scratch, td_error_t *error) {
  const int32_t *grid = launch->grid;
  worker_t worker = {.call = {.slots = launch->slots,
                              .scratch = scratch->bytes,
                              .workspace = progress->workspace,
                              .status = &progress->status,
                              .host = &host,
                              .grid = {grid[0], grid[1], grid[2]}},
                     .team = team,
                     .artifact = launch->artifact,
                     .progress = progress,
                     .error = error};
  int32_t *program = worker.program;
  if (claim.first) {
    program[0] = (int32_t)(claim.first % grid[0]);
    program[1] = (int32_t)(claim.first / grid[0] % grid[1]);
    program[2] = (int32_t)(claim.first / grid[0] / grid[1]);
  }
  td_abi_cpu_entry_t entry = ((const loaded_code_t *)launch->code)->entry;
  trace_t *trace = team->cpu->trace;
  stop_t *stop = team->stop;
  bool polls = stop_is_polled_here(stop);
  bool may_be_stopped = !launch->artifact->may_spin;
  for (uint64_t done = 0; done < claim.count; ++done) {
    if (polls) stop_tick(stop);
    if (!launch->together && (progress->failed || (may_be_stopped && stop->is_requested))) break;
    int64_t start = trace ? clock_now() : 0;
    entry(&worker.call, program[0], program[1], program[2]);
    if (trace) trace_span(trace, launch->artifact->entry, start, "program", program);
    for (int axis = 0; axis < 3 && ++program[axis] == grid[axis]; ++axis) program[axis] = 0;
  }
  return worker.failed_first;
}

td_status_t programs_lack_scratch(const artifact_t *artifact, td_error_t *error) {
  return error_set(error, TD_OUT_OF_MEMORY,
                   "cannot allocate %" PRIu64 " bytes of scratch memory for kernel '%s'",
                   artifact->scratch_bytes, artifact->entry);
}
