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

struct td_stream_t {
  td_device_t *device;
  void *native;
  bool owns_native;
  pthread_mutex_t mutex;  // Held during a launch, which may replace the workspace.
  void *status;  // A td_abi_status_t on the device, made by the first launch that has checks.
  void *workspace;
  size_t workspace_bytes;
};

struct td_kernel_t {
  td_device_t *device;
  artifact_t *artifact;
  void *code;
};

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

// Queues `launch`, whose `slots` have room for the hidden arguments. It then waits if `wait` is set
// or the kernel has checks to report.
td_status_t stream_launch(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                          bool wait, td_error_t *error);

#endif  // TDKIT_RUNTIME_HANDLES_H
