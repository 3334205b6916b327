// What lies behind the runtime's opaque handles. Only the core sees this; devices see device.h.
#ifndef TDKIT_RUNTIME_HANDLES_H
#define TDKIT_RUNTIME_HANDLES_H

#include <pthread.h>

#include "runtime/device.h"

struct td_device_t {
  const device_ops_t *ops;
  void *state;  // NULL once closed.
  // One for the host until it closes the device, and one for each kernel and stream, so that these
  // can be destroyed in any order.
  _Atomic size_t references;
  td_device_options_t options;
  td_stream_t *default_stream;  // For launches that name none.
};

typedef struct records_t records_t;
typedef struct workspace_t workspace_t;

struct td_stream_t {
  td_device_t *device;
  void *native;
  bool owns_native;
  _Atomic bool defers_asserts;
  pthread_mutex_t mutex;  // Guards the rest, and is held during a launch.
  records_t *records;
  records_t *latest_records;  // The page in use; NULL if there is nothing to collect.
  workspace_t *workspaces;
};

struct td_kernel_t {
  td_device_t *device;
  _Atomic size_t references;  // One for the host, and one for each launch that a graph has of it.
  artifact_t *artifact;
  void *code;
};

// Checks a launch and flattens it. `slots` has room for TD_ABI_MAX_SLOTS. The grid may be empty.
td_status_t kernel_prepare_launch(const td_kernel_t *kernel, td_grid_t grid, const td_arg_t *args,
                                  size_t arg_count, td_abi_slot_t *slots,
                                  device_launch_t *out_launch, td_error_t *error);

td_device_t *device_retain(td_device_t *device);
void device_release(td_device_t *device);

static inline bool device_is_open(const td_device_t *device) { return device && device->state; }

static inline td_status_t device_require_open(const td_device_t *device, td_error_t *error) {
  return device_is_open(device) ? TD_OK : REJECT("the device is %s", device ? "closed" : "NULL");
}

// Whether launches on `device` are queued, rather than run by the caller.
static inline bool device_has_queues(const td_device_t *device) {
  return device->ops->create_stream != NULL;
}

// Queues `launch`, whose `slots` have room for the hidden arguments. It then waits if `wait` is
// set, or if an assert could fail and the stream does not defer those.
td_status_t stream_launch(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                          bool wait, td_error_t *error);

// Likewise, but it never waits. limits_check says beforehand whether an assert could fail.
td_status_t stream_queue(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                         size_t tag, td_error_t *error);

// Hears of each launch whose assert failed, with the tag that it was queued with.
typedef struct failure_sink_t {
  void (*take)(void *user, size_t tag, td_status_t status, const td_error_t *cause);
  void *user;
} failure_sink_t;

// As td_stream_synchronize, except that failed asserts go to `sink`, unless that is NULL.
td_status_t stream_wait(td_stream_t *stream, const failure_sink_t *sink, td_error_t *error);

// A number for the capture that the host is making of `stream`, or 0 if there is none.
static inline uint64_t stream_capture(const td_stream_t *stream) {
  const td_device_t *device = stream->device;
  return device->ops->capture ? device->ops->capture(device->state, stream->native) : 0;
}

// The rest are the parts of a stream. Their caller holds its mutex, or is destroying it.

// records.c. A record is a zeroed td_abi_status_t on the device. Collecting comes after a wait,
// whose `status` it returns unless that is TD_OK and an assert has failed.
td_status_t records_take(td_stream_t *stream, const artifact_t *artifact, size_t tag, bool may_wait,
                         void **out_record, td_error_t *error);
td_status_t records_collect(td_stream_t *stream, td_status_t status, const failure_sink_t *sink,
                            td_error_t *error);
void records_free_all(td_stream_t *stream);

// workspace.c
td_status_t workspace_take(td_stream_t *stream, size_t bytes, void **out_address,
                           td_error_t *error);
void workspace_give_back(td_stream_t *stream, const void *address);
void workspace_free_all(td_stream_t *stream);

#endif  // TDKIT_RUNTIME_HANDLES_H
