// Streams. Launches on one stream run in order, so they can share a status record and a workspace.
#include <stdlib.h>

#include "runtime/handles.h"

td_status_t td_stream_wrap(td_device_t *device, void *native, td_stream_t **out_stream,
                           td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  REJECT_IF_NULL(out_stream);
  td_stream_t *stream = malloc(sizeof *stream);
  if (!stream) return error_out_of_memory(error);
  *stream = (td_stream_t){
      .device = device_retain(device), .native = native, .mutex = PTHREAD_MUTEX_INITIALIZER};
  *out_stream = stream;
  return TD_OK;
}

td_status_t td_stream_create(td_device_t *device, td_stream_t **out_stream, td_error_t *error) {
  REJECT_IF_NULL(out_stream);
  td_stream_t *stream = NULL;
  RETURN_IF_ERROR(td_stream_wrap(device, NULL, &stream, error));
  if (device_has_queues(device)) {
    td_status_t status = device->ops->create_stream(device->state, &stream->native, error);
    if (status != TD_OK) {
      device_release(device);
      free(stream);
      return status;
    }
    stream->owns_native = true;
  }
  *out_stream = stream;
  return TD_OK;
}

static bool is_captured(const td_stream_t *stream) {
  const td_device_t *device = stream->device;
  return device->ops->is_captured && device->ops->is_captured(device->state, stream->native);
}

td_status_t td_stream_synchronize(td_stream_t *stream, td_error_t *error) {
  REJECT_IF_NULL(stream);
  const td_device_t *device = stream->device;
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!device_has_queues(device)) return TD_OK;
  if (is_captured(stream)) {  // The vendor's library would refuse too, and spoil the capture.
    return error_set(error, TD_UNSUPPORTED,
                     "this call has to wait for its stream, which is being captured in a graph");
  }
  return device->ops->synchronize(device->state, stream->native, error);
}

void td_stream_destroy(td_stream_t *stream) {
  if (!stream) return;
  td_device_t *device = stream->device;
  td_stream_synchronize(stream, NULL);
  td_memory_free(device, stream->status);
  td_memory_free(device, stream->workspace);
  if (stream->owns_native && device_is_open(device)) {
    device->ops->destroy_stream(device->state, stream->native);
  }
  device_release(device);
  free(stream);
}

// Zeroes the stream's status record, allocating it on first use. On failure the record is freed, so
// that a stale one is never read.
static td_status_t reset_status(td_stream_t *stream, td_error_t *error) {
  const td_abi_status_t clear = {0};
  if (!stream->status) {
    RETURN_IF_ERROR(td_memory_allocate(stream->device, sizeof clear, &stream->status, error));
  }
  td_status_t status = td_memory_write(stream->device, stream->status, &clear, sizeof clear, error);
  if (status != TD_OK) {
    td_memory_free(stream->device, stream->status);
    stream->status = NULL;
  }
  return status;
}

static td_status_t reserve_workspace(td_stream_t *stream, const device_launch_t *launch,
                                     td_error_t *error) {
  td_device_t *device = stream->device;
  const device_ops_t *ops = device->ops;
  uint64_t copies = ops->workspace_copies
                        ? ops->workspace_copies(device->state, launch->artifact, launch->grid)
                        : 1;
  size_t bytes = 0;
  if (__builtin_mul_overflow(copies, launch->artifact->workspace_bytes, &bytes)) {
    return error_set(error, TD_OUT_OF_MEMORY, "the workspace for this grid is too large");
  }
  if (bytes <= stream->workspace_bytes) return TD_OK;
  RETURN_IF_ERROR(td_stream_synchronize(stream, error));  // Earlier launches use the old one.
  td_memory_free(device, stream->workspace);
  stream->workspace = NULL;
  stream->workspace_bytes = 0;
  RETURN_IF_ERROR(td_memory_allocate(device, bytes, &stream->workspace, error));
  stream->workspace_bytes = bytes;
  return TD_OK;
}

static td_status_t report_checks(td_stream_t *stream, const artifact_t *artifact,
                                 td_error_t *error) {
  td_abi_status_t record = {0};
  RETURN_IF_ERROR(td_memory_read(stream->device, stream->status, &record, sizeof record, error));
  if (!record.failed) return TD_OK;
  RETURN_IF_ERROR(reset_status(stream, error));
  if (record.failed > artifact->check_count) {
    return error_set(error, TD_DEVICE_ERROR, "kernel '%s' overwrote its status record",
                     artifact->entry);
  }
  return device_report_failure(artifact, &artifact->checks[record.failed - 1], &record, error);
}

// Refuses to capture a kernel with asserts or a workspace. The runtime takes no part in a graph's
// replay, so nobody would read the status record, or keep the workspace alive.
static td_status_t check_capture(const td_stream_t *stream, const artifact_t *artifact,
                                 td_error_t *error) {
  if ((!artifact->check_count && !artifact->workspace_bytes) || !is_captured(stream)) return TD_OK;
  if (!artifact->check_count) {
    return error_set(error, TD_UNSUPPORTED,
                     "kernel '%s' cannot be captured in a graph, as it needs a workspace",
                     artifact->entry);
  }
  const artifact_check_t *check = &artifact->checks[0];
  error_format(error,
               "kernel '%s' cannot be captured in a graph, as a replay could not report its "
               "assert \"%s\"",
               artifact->entry, check->message);
  device_locate_error(check, error);
  return TD_UNSUPPORTED;
}

static td_status_t launch_locked(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                                 bool wait, td_error_t *error) {
  const td_device_t *device = stream->device;
  bool has_checks = launch->artifact->check_count > 0;
  RETURN_IF_ERROR(check_capture(stream, launch->artifact, error));
  if (has_checks && !stream->status) RETURN_IF_ERROR(reset_status(stream, error));
  RETURN_IF_ERROR(reserve_workspace(stream, launch, error));
  slots[launch->slot_count] = (uintptr_t)stream->status;
  slots[launch->slot_count + 1] = (uintptr_t)stream->workspace;
  launch->stream = stream->native;

  td_status_t status = device->ops->launch(device->state, launch, error);
  if (status == TD_OK && (wait || has_checks)) status = td_stream_synchronize(stream, error);
  if (!has_checks) return status;
  if (status == TD_OK) return report_checks(stream, launch->artifact, error);
  reset_status(stream, NULL);  // A check may have failed before the fault.
  return status;
}

td_status_t stream_launch(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                          bool wait, td_error_t *error) {
  pthread_mutex_lock(&stream->mutex);
  td_status_t status = launch_locked(stream, launch, slots, wait, error);
  pthread_mutex_unlock(&stream->mutex);
  return status;
}
