// What a graph has recorded, and keeps until it is destroyed.
#ifndef TDKIT_RUNTIME_GRAPH_RECORDING_H
#define TDKIT_RUNTIME_GRAPH_RECORDING_H

#include <tdkit/graph.h>

#include "runtime/graph/region.h"
#include "runtime/handles.h"

enum { TEMPORARY_ALIGNMENT = 64 };

typedef struct temporary_t {
  span_t stand_in;                // The addresses that the host knows it by.
  int32_t first_task, last_task;  // Among those that are given it; -1 if none is.
} temporary_t;

typedef struct use_t {
  region_t region;  // Never empty.
  bool writes;
} use_t;

// An argument slot that points into a temporary, and is filled in once that has a place.
typedef struct reference_t {
  int32_t slot, temporary;
  int64_t offset;
} reference_t;

// One launch. It is a single allocation, with all that it points to but the kernel.
typedef struct task_t {
  device_launch_t launch;
  td_abi_slot_t *slots;  // Those of `launch`, with room for the hidden arguments.
  td_kernel_t *kernel;
  const char *label;  // May be empty.
  bool may_fail;      // It has an assert that its arguments do not settle.
  int32_t number, use_count, reference_count;
  use_t *uses;
  reference_t *references;
} task_t;

typedef struct recording_t {
  td_device_t *device;
  size_t ring_bytes;
  task_t **tasks;
  temporary_t *temporaries;  // In order of address.
  int32_t task_count, temporary_count;
} recording_t;

// These leave `recording` as it was if they fail.
td_status_t recording_add_temporary(recording_t *recording, size_t bytes, void **out_address,
                                    td_error_t *error);
td_status_t recording_add_task(recording_t *recording, td_kernel_t *kernel, td_grid_t grid,
                               const td_arg_t *args, size_t arg_count,
                               const td_task_options_t *options, td_error_t *error);

void recording_clear(recording_t *recording);

// Refuses a launch whose programs start together, if they are more than the device holds.
td_status_t launch_check_together(const device_launch_t *launch, int64_t resident_programs,
                                  td_error_t *error);

// Adds which launch the message in `error` is about.
void task_locate_error(const task_t *task, td_error_t *error);

#endif  // TDKIT_RUNTIME_GRAPH_RECORDING_H
