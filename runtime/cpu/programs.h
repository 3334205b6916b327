// Claiming some programs of a launch and running them, for single launches and graphs alike.
#ifndef TDKIT_RUNTIME_CPU_PROGRAMS_H
#define TDKIT_RUNTIME_CPU_PROGRAMS_H

#include "runtime/cpu/cpu.h"
#include "runtime/cpu/scratch.h"

// What all the threads and launches of one call share.
typedef struct team_t {
  const cpu_t *cpu;
  int32_t threads;
  stop_t *stop;
  pthread_mutex_t print_mutex;
} team_t;

// How far one launch has come. It starts as zeros, but for the workspace.
typedef struct progress_t {
  void *workspace;
  _Atomic uint64_t claimed;  // It may overshoot the number of programs.
  _Atomic bool failed;
  td_abi_status_t status;
} progress_t;

// Programs in a row, with x varying fastest.
typedef struct claim_t {
  uint64_t first, count;
} claim_t;

// How many programs a thread should claim next, when `threads` share the launch.
uint64_t programs_fair_share(const device_launch_t *launch, const progress_t *progress,
                             int32_t threads);

// Takes the next programs: at most `count`, and none once all are taken.
claim_t programs_claim(const device_launch_t *launch, progress_t *progress, uint64_t count);

// Takes all that are left, so that they can be left out.
claim_t programs_claim_rest(const device_launch_t *launch, progress_t *progress);

// Runs `claim`, or its start if the launch fails or is stopped. Returns true on the one thread that
// saw the launch fail first, which is then described in `error`.
bool programs_run(team_t *team, const device_launch_t *launch, progress_t *progress, claim_t claim,
                  scratch_t *scratch, td_error_t *error);

td_status_t programs_lack_scratch(const artifact_t *artifact, td_error_t *error);

#endif  // TDKIT_RUNTIME_CPU_PROGRAMS_H
