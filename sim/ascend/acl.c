// AscendCL for one simulated 910B1. It is as strict as the real one about contexts and addresses,
// and reports a finding as the real one reports a fault: when the stream is synchronised.
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/ascend/exports.h"
#include "sim/ascend/machine.h"
#include "sim/ascend/memory.h"

typedef struct {
  const void *context;
  const char *trace_path;
  npu_report_t report;
} stream_t;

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
  return *out_address ? ACL_SUCCESS : refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory");
}

int aclrtFree(void *address) {
  if (!current_context) return refuse_without_context();
  if (!npu_memory_release(address)) return refuse(ACL_ERROR_INVALID_PARAM, "not an allocation");
  return ACL_SUCCESS;
}

int aclrtMemcpy(void *dst, size_t room, const void *src, size_t bytes, int direction) {
  if (!current_context) return refuse_without_context();
  bool is_mapped = direction == ACL_MEMCPY_HOST_TO_DEVICE
                       ? npu_memory_initialise(dst, bytes)
                       : npu_memory_find(src, bytes) != NPU_UNMAPPED;
  if (!is_mapped || bytes > room) {
    return refuse(ACL_ERROR_INVALID_PARAM, "the range is not inside one device allocation");
  }
  memcpy(dst, src, bytes);
  return ACL_SUCCESS;
}

int aclrtCreateStream(void **out_stream) {
  if (!current_context) return refuse_without_context();
  stream_t *stream = calloc(1, sizeof *stream);
  if (!stream) return refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory");
  stream->context = current_context;
  *out_stream = stream;
  return ACL_SUCCESS;
}

int aclrtDestroyStream(void *stream) {
  if (!current_context) return refuse_without_context();
  free(stream);
  return ACL_SUCCESS;
}

int aclrtSynchronizeStream(void *stream) {
  if (!current_context) return refuse_without_context();
  if (((stream_t *)stream)->context != current_context) {
    return refuse(ACL_ERROR_RT_STREAM_CONTEXT, "the stream belongs to another context");
  }
  char *finding = ((stream_t *)stream)->report.finding;
  if (!*finding) return ACL_SUCCESS;
  int code = refuse(ACL_ERROR_RT_AICORE_EXCEPTION, finding);
  *finding = '\0';
  return code;
}

int rtGetC2cCtrlAddr(uint64_t *out_address, uint32_t *out_bytes) {
  if (!current_context) return refuse_without_context();
  *out_address = NPU_CONTROL_ADDRESS;
  *out_bytes = sizeof(uint64_t);
  return ACL_SUCCESS;
}

void npu_launch(const npu_kernel_t *kernel, void *stream) {
  stream_t *queue = stream;
  if (!*queue->report.finding) npu_run(kernel, queue->trace_path, &queue->report);
}

void ascend_sim_trace_to(void *stream, const char *path) {
  ((stream_t *)stream)->trace_path = path;
}

void ascend_sim_counters(void *stream, acl_counter_t out_counters[ACL_COUNTERS]) {
  const npu_report_t *report = &((stream_t *)stream)->report;
  const double *cube = report->busy[0];
  const double *vector = report->busy[1];
  const acl_counter_t counters[ACL_COUNTERS] = {
      {"cycles", llround(report->cycles)},
      {"cube_mte2_cycles", llround(cube[NPU_PIPE_MTE2])},
      {"cube_mte1_cycles", llround(cube[NPU_PIPE_MTE1])},
      {"cube_m_cycles", llround(cube[NPU_PIPE_M])},
      {"cube_fix_cycles", llround(cube[NPU_PIPE_FIX])},
      {"vector_mte2_cycles", llround(vector[NPU_PIPE_MTE2])},
      {"vector_v_cycles", llround(vector[NPU_PIPE_V])},
      {"vector_mte3_cycles", llround(vector[NPU_PIPE_MTE3])},
  };
  memcpy(out_counters, counters, sizeof counters);
}
