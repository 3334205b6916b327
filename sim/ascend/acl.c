// AscendCL for one simulated 910B1. It is as strict as the real one about contexts and addresses,
// and reports a finding as the real one reports a fault: when the stream is synchronised.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/ascend/exports.h"
#include "sim/ascend/memory.h"
#include "sim/ascend/streams.h"

static _Atomic int64_t host_waits;
static char default_context;
static _Thread_local char created_context;
static _Thread_local void *current_context;
static _Thread_local char recent_error[NPU_MESSAGE_BYTES];

static int refuse(int code, const char *message) {
  snprintf(recent_error, sizeof recent_error, "%s", message);
  return code;
}

static int refuse_without_context(void) {
  return refuse(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no context");
}

static int check_memory(bool was_enough) {
  return was_enough ? ACL_SUCCESS : refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory");
}

const char *aclGetRecentErrMsg(void) { return *recent_error ? recent_error : NULL; }
const char *aclrtGetSocName(void) { return "Ascend910B1"; }

int aclInit(const char *config_path) {
  (void)config_path;
  static atomic_bool is_initialised;
  return atomic_exchange(&is_initialised, true) ? ACL_ERROR_REPEAT_INITIALIZE : ACL_SUCCESS;
}

static int select_device(int32_t ordinal, void *context) {
  if (ordinal != 0) return refuse(ACL_ERROR_RT_INVALID_DEVICEID, "the simulator has only device 0");
  current_context = context;
  return ACL_SUCCESS;
}

int aclrtSetDevice(int32_t ordinal) { return select_device(ordinal, &default_context); }
int aclrtResetDevice(int32_t ordinal) { return select_device(ordinal, NULL); }

int aclrtCreateContext(void **out_context, int32_t ordinal) {
  *out_context = &created_context;
  return select_device(ordinal, *out_context);
}

int aclrtGetCurrentContext(void **out_context) {
  *out_context = current_context;
  return current_context ? ACL_SUCCESS : refuse_without_context();
}

int aclrtSetCurrentContext(void *context) {
  if (context != &default_context && context != &created_context) {
    return refuse(ACL_ERROR_INVALID_PARAM, "no such context");
  }
  current_context = context;
  return ACL_SUCCESS;
}

int aclrtMalloc(void **out_address, size_t bytes, int policy) {
  (void)policy;
  if (!current_context) return refuse_without_context();
  if (bytes == 0) return refuse(ACL_ERROR_INVALID_PARAM, "cannot allocate 0 bytes");
  *out_address = bytes <= (size_t)64 << 30 ? npu_memory_allocate(bytes) : NULL;
  return check_memory(*out_address);
}

// Neither this nor aclrtMemcpy waits for any stream.
int aclrtFree(void *address) {
  ++host_waits;
  if (!current_context) return refuse_without_context();
  char race[ORDER_MESSAGE_BYTES];
  bool is_ordered = order_check_free(__func__, address, npu_memory_size(address), race);
  if (!npu_memory_release(address)) return refuse(ACL_ERROR_INVALID_PARAM, "not an allocation");
  return is_ordered ? ACL_SUCCESS : refuse(ACL_ERROR_INVALID_PARAM, race);
}

static int check_range(const void *address, size_t room, size_t bytes, bool writes) {
  if (!current_context) return refuse_without_context();
  bool is_mapped = writes ? npu_memory_initialise(address, bytes)
                          : npu_memory_find(address, bytes) != NPU_UNMAPPED;
  if (is_mapped && bytes <= room) return ACL_SUCCESS;
  return refuse(ACL_ERROR_INVALID_PARAM, "the range is not inside one device allocation");
}

int aclrtMemcpy(void *dst, size_t room, const void *src, size_t bytes, int direction) {
  ++host_waits;
  bool writes = direction == ACL_MEMCPY_HOST_TO_DEVICE;
  int code = check_range(writes ? dst : src, room, bytes, writes);
  if (code != ACL_SUCCESS) return code;
  char race[ORDER_MESSAGE_BYTES];
  if (!order_check_copy(__func__, writes ? dst : src, bytes, writes, race))
    return refuse(ACL_ERROR_INVALID_PARAM, race);
  memcpy(dst, src, bytes);
  return ACL_SUCCESS;
}

int aclrtMemsetAsync(void *dst, size_t room, int32_t value, size_t bytes, void *stream) {
  int code = check_range(dst, room, bytes, true);
  if (code != ACL_SUCCESS) return code;
  char race[ORDER_MESSAGE_BYTES];
  if (!order_submit_fill(&npu_stream_of(stream)->order, __func__, dst, bytes, race))
    return refuse(ACL_ERROR_INVALID_PARAM, race);
  memset(dst, value, bytes);
  return ACL_SUCCESS;
}

int64_t ascend_sim_host_waits(void) { return host_waits; }

int aclrtCreateStream(void **out_stream) {
  if (!current_context) return refuse_without_context();
  npu_stream_t *stream = calloc(1, sizeof *stream);
  if (!stream) return check_memory(false);
  stream->context = current_context;
  *out_stream = stream;
  return ACL_SUCCESS;
}

int aclrtDestroyStream(void *stream) {
  if (!current_context) return refuse_without_context();
  if (!stream) return refuse(ACL_ERROR_INVALID_PARAM, "the default stream cannot be destroyed");
  npu_stream_destroy(stream);
  return ACL_SUCCESS;
}

static int check_stream(const npu_stream_t *stream) {
  if (!current_context) return refuse_without_context();
  if (!stream || stream->context == current_context) return ACL_SUCCESS;
  return refuse(ACL_ERROR_RT_STREAM_CONTEXT, "the stream belongs to another context");
}

int aclrtSynchronizeStream(void *stream) {
  ++host_waits;
  int code = check_stream(stream);
  char finding[NPU_MESSAGE_BYTES];
  if (code != ACL_SUCCESS || npu_stream_wait(npu_stream_of(stream), finding)) return code;
  return refuse(ACL_ERROR_RT_AICORE_EXCEPTION, finding);
}

int aclrtCreateEventExWithFlag(void **out_event, uint32_t flags) {
  if (!current_context) return refuse_without_context();
  if (flags != ACL_EVENT_SYNC)
    return refuse(ACL_ERROR_INVALID_PARAM, "the simulator's events only order streams");
  *out_event = calloc(1, sizeof(point_t));
  return check_memory(*out_event);
}

static int check_event(const void *event, const void *stream) {
  return event ? check_stream(stream) : refuse(ACL_ERROR_INVALID_PARAM, "the event is NULL");
}

int aclrtDestroyEvent(void *event) {
  int code = check_event(event, NULL);
  if (code != ACL_SUCCESS) return code;
  order_destroy_event(event);
  free(event);
  return ACL_SUCCESS;
}

int aclrtRecordEvent(void *event, void *stream) {
  int code = check_event(event, stream);
  return code ? code : check_memory(order_record(event, &npu_stream_of(stream)->order));
}

int aclrtStreamWaitEvent(void *stream, void *event) {
  int code = check_event(event, stream);
  return code ? code : check_memory(order_await(&npu_stream_of(stream)->order, event));
}

int rtGetC2cCtrlAddr(uint64_t *out_address, uint32_t *out_bytes) {
  if (!current_context) return refuse_without_context();
  *out_address = NPU_CONTROL_ADDRESS;
  *out_bytes = sizeof(uint64_t);
  return ACL_SUCCESS;
}
