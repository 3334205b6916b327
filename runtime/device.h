// What a device implements. The core of the runtime does all that devices have in common: it parses
// artifacts, checks and flattens arguments, drops empty grids, and keeps each stream's status
// records and workspace. A simulator is not a device of its own: it is a stand-in for the vendor's
// library, which the real device code loads when `simulate` is set.
#ifndef TDKIT_RUNTIME_DEVICE_H
#define TDKIT_RUNTIME_DEVICE_H

#include <tdkit/runtime.h>

#include "base/artifact.h"
#include "base/error.h"
#include "base/targets.h"

// One launch, whose arguments have passed every check.
typedef struct device_launch_t {
  const artifact_t *artifact;
  void *code;       // From `load`.
  void *stream;     // From `create_stream`, or the host's own.
  int32_t grid[3];  // Each is at least 1, and their product fits an int64_t.
  // `slot_count` arguments, then the two hidden ones: the device addresses of a zeroed
  // td_abi_status_t and of the workspace. Each may be NULL if the kernel has no use for it.
  const td_abi_slot_t *slots;
  size_t slot_count;
  bool together;  // All programs must run at once. They are no more than `resident_programs`.
} device_launch_t;

static inline uint64_t device_launch_programs(const device_launch_t *launch) {
  return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}

struct graph_run_t;

// `state` is what `open` made, never NULL. Calls come from any thread, and at the same time, except
// that launches on one stream come one by one. `error` may be NULL.
typedef struct device_ops_t {
  // `options` is complete, and lives as long as the device.
  td_status_t (*open)(const td_device_options_t *options, void **out_state, td_error_t *error);
  td_status_t (*close)(void *state, td_error_t *error);
  int32_t (*concurrency)(void *state);

  // `bytes` is never 0. The copies are complete on return.
  td_status_t (*allocate)(void *state, size_t bytes, void **out_address, td_error_t *error);
  void (*free)(void *state, void *address);
  td_status_t (*write)(void *state, void *address, const void *host, size_t bytes,
                       td_error_t *error);
  td_status_t (*read)(void *state, const void *address, void *host, size_t bytes,
                      td_error_t *error);

  // These four are NULL on a device whose `launch` runs the kernel to its end and reports failures
  // itself (the CPU). Its launches then overlap freely, and get no hidden arguments.
  td_status_t (*create_stream)(void *state, void **out_stream, td_error_t *error);
  void (*destroy_stream)(void *state, void *stream);
  td_status_t (*synchronize)(void *state, void *stream, td_error_t *error);
  // Queues the zeroing of device memory.
  td_status_t (*clear)(void *state, void *address, size_t bytes, void *stream, td_error_t *error);

  // Events, which a device with streams has too. Work that is queued on a stream after
  // `await_event` starts once the work before the event's latest `record_event` is done. Neither
  // makes the host wait. An event may be recorded again once all who awaited it are done.
  td_status_t (*create_event)(void *state, void **out_event, td_error_t *error);
  void (*destroy_event)(void *state, void *event);
  td_status_t (*record_event)(void *state, void *event, void *stream, td_error_t *error);
  td_status_t (*await_event)(void *state, void *event, void *stream, td_error_t *error);

  // `artifact` is for this target, and lives until `unload`.
  td_status_t (*load)(void *state, const artifact_t *artifact, void **out_code, td_error_t *error);
  // On a device without streams this may come after `close`, with a NULL `state`.
  void (*unload)(void *state, void *code);
  td_status_t (*launch)(void *state, const device_launch_t *launch, td_error_t *error);
  // How many programs of this kernel the device can run at once, when it runs nothing else.
  td_status_t (*resident_programs)(void *state, const artifact_t *artifact, void *code,
                                   int64_t *out_programs, td_error_t *error);

  // The rest may be NULL.
  // Runs a graph on a device without streams: see runtime/graph/run.h.
  td_status_t (*run_graph)(void *state, struct graph_run_t *run, td_error_t *error);
  // Nonzero while the host is capturing `stream` into a graph, so that launches on it are only
  // recorded. No two captures give the same number.
  uint64_t (*capture)(void *state, void *stream);
  // How many times the artifact's `workspace_bytes` a launch over `grid` needs, if not once.
  uint64_t (*workspace_copies)(void *state, const artifact_t *artifact, const int32_t grid[3]);
  // Lets kernels reach host memory in place. Without this pair, the core makes a copy.
  td_status_t (*map)(void *state, void *host, size_t bytes, void **out_address, td_error_t *error);
  td_status_t (*unmap)(void *state, void *host, td_error_t *error);
  void (*visit_counters)(void *state, td_counter_visitor_t visit, void *user);
  // Behind td_device_bracket_counters, which goes around whatever is one call to its user but
  // several launches, such as a library call or the run of a graph. The thread that queues the
  // launches calls it, before the first and after the last, also when one has failed.
  void (*bracket_counters)(void *state, bool begins);
  void (*set_parallel_for)(void *state, const td_parallel_for_t *parallel_for);
} device_ops_t;

// Puts the source line of `check`, if it has one, in front of the message in `error`.
void device_locate_error(const artifact_check_t *check, td_error_t *error);

// Describes the failure of `check` in the program that `record` names. Returns TD_KERNEL_FAILED.
td_status_t device_report_failure(const artifact_t *artifact, const artifact_check_t *check,
                                  const td_abi_status_t *record, td_error_t *error);

#define TARGET(constant, name, compiler, device, ...) extern const device_ops_t device;
#include "base/targets.def"
#undef TARGET

#endif  // TDKIT_RUNTIME_DEVICE_H
