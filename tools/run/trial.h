// A case placed in memory, ready to be launched.
#ifndef TDKIT_TOOLS_RUN_TRIAL_H
#define TDKIT_TOOLS_RUN_TRIAL_H

#include "tools/run/case.h"
#include "tools/run/guard.h"

typedef struct trial_t {
  arena_t *arena;
  const case_t *test;
  td_device_t *device;
  const td_kernel_t *kernel;

  guarded_t *buffers;  // One for each tensor. The CPU runs on these; a device gets copies.
  void **addresses;
  td_arg_t *args;
} trial_t;

// Allocates and fills `buffers`, `addresses` and `args`. Call trial_release whatever the result.
td_status_t trial_prepare(trial_t *trial, guard_side_t side, td_error_t *error);
void trial_release(trial_t *trial);

bool trial_is_on_host(const trial_t *trial);

td_status_t trial_launch(const trial_t *trial, td_error_t *error);

// Brings the tensors back to the host, and checks that nothing was written beside them.
td_status_t trial_collect(const trial_t *trial, td_error_t *error);

// Tensor number `index`, as last collected.
array_t trial_result(const trial_t *trial, int index);

#endif  // TDKIT_TOOLS_RUN_TRIAL_H
