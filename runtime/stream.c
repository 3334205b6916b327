// Streams: queueing launches, and waiting for them.
#include <stdlib.h>

#include "runtime/handles.h"
#include "runtime/limits.h"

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

void td_stream_defer_asserts(td_stream_t *stream, bool defers) {
  if (stream) stream->defers_asserts = defers;
}

// The vendor's library would refuse too, and spoil the capture.
static td_status_t refuse_if_captured(const td_stream_t *stream, td_error_t *error) {
  if (!stream_capture(stream)) return TD_OK;
  return error_set(error, TD_UNSUPPORTED,
                   "this call has to wait for its stream, which is being captured in a graph");
}

static td_status_t synchronize(const td_stream_t *stream, td_error_t *error) {
  return stream->device->ops->synchronize(stream->device->state, stream->native, error);
}

td_status_t stream_wait(td_stream_t *stream, const failure_sink_t *sink, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(stream->device, error));
  if (!device_has_queues(stream->device)) return TD_OK;
  RETURN_IF_ERROR(refuse_if_captured(stream, error));
  pthread_mutex_lock(&stream->mutex);
  // Other threads may go on launching during the wait, unless there are records to read after it.
  bool has_records = stream->latest_records != NULL;
  td_status_t status =
      has_records ? records_collect(stream, synchronize(stream, error), sink, error) : TD_OK;
  pthread_mutex_unlock(&stream->mutex);
  return has_records ? status : synchronize(stream, error);
}

td_status_t td_stream_synchronize(td_stream_t *stream, td_error_t *error) {
  REJECT_IF_NULL(stream);
  return stream_wait(stream, NULL, error);
}

void td_stream_destroy(td_stream_t *stream) {
  if (!stream) return;
  td_device_t *device = stream->device;
  td_stream_synchronize(stream, NULL);
  records_free_all(stream);
  workspace_free_all(stream);
  if (stream->owns_native && device_is_open(device)) {
    device->ops->destroy_stream(device->state, stream->native);
  }
  device_release(device);
  free(stream);
}

static td_status_t take_workspace(td_stream_t *stream, const device_launch_t *launch,
                                  void **out_address, td_error_t *error) {
  const td_device_t *device = stream->device;
  const device_ops_t *ops = device->ops;
  uint64_t copies = ops->workspace_copies
                        ? ops->workspace_copies(device->state, launch->artifact, launch->grid)
                        : 1;
  size_t bytes = 0;
  if (__builtin_mul_overflow(copies, launch->artifact->workspace_bytes, &bytes)) {
    return error_set(error, TD_OUT_OF_MEMORY, "the workspace for this grid is too large");
  }
  return bytes ? workspace_take(stream, bytes, out_address, error) : TD_OK;
}

// The runtime takes no part in a graph's replay, so nobody would read the status record.
static td_status_t refuse_assert_in_capture(const artifact_t *artifact, td_error_t *error) {
  const artifact_check_t *check = &artifact->checks[0];
  error_format(error,
               "kernel '%s' cannot be captured in a graph, as a replay could not report its "
               "assert \"%s\"",
               artifact->entry, check->message);
  device_locate_error(check, error);
  return TD_UNSUPPORTED;
}

typedef enum { WAIT_NEVER, WAIT_FOR_ASSERTS, WAIT_ALWAYS } wait_t;

static td_status_t launch_locked(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                                 wait_t wait, size_t tag, td_error_t *error) {
  const td_device_t *device = stream->device;
  bool may_fail = false;
  RETURN_IF_ERROR(limits_check(launch, &may_fail, error));
  if (may_fail && stream_capture(stream)) return refuse_assert_in_capture(launch->artifact, error);
  bool waits = wait == WAIT_ALWAYS || (wait == WAIT_FOR_ASSERTS && may_fail);
  void *record = NULL, *workspace = NULL;
  if (may_fail) RETURN_IF_ERROR(records_take(stream, launch->artifact, tag, waits, &record, error));
  RETURN_IF_ERROR(take_workspace(stream, launch, &workspace, error));
  slots[launch->slot_count] = (uintptr_t)record;
  slots[launch->slot_count + 1] = (uintptr_t)workspace;
  launch->stream = stream->native;
  td_status_t status = device->ops->launch(device->state, launch, error);
  if (workspace) workspace_give_back(stream, workspace);
  if (!waits) return status;
  return records_collect(stream, status == TD_OK ? synchronize(stream, error) : status, NULL,
                         error);
}

static td_status_t submit(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                          wait_t wait, size_t tag, td_error_t *error) {
  pthread_mutex_lock(&stream->mutex);
  td_status_t status = launch_locked(stream, launch, slots, wait, tag, error);
  pthread_mutex_unlock(&stream->mutex);
  return status;
}

td_status_t stream_launch(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                          bool wait, td_error_t *error) {
  wait_t chosen = stream->defers_asserts ? WAIT_NEVER : WAIT_FOR_ASSERTS;
  return submit(stream, launch, slots, wait ? WAIT_ALWAYS : chosen, 0, error);
}

td_status_t stream_queue(td_stream_t *stream, device_launch_t *launch, td_abi_slot_t *slots,
                         size_t tag, td_error_t *error) {
  return submit(stream, launch, slots, WAIT_NEVER, tag, error);
}
