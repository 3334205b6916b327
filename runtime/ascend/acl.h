// The part of AscendCL that tdkit calls, declared here so that building needs no CANN. The
// simulator defines the same functions.
#ifndef TDKIT_RUNTIME_ASCEND_ACL_H
#define TDKIT_RUNTIME_ASCEND_ACL_H

#include <stddef.h>
#include <stdint.h>

enum {
  ACL_SUCCESS = 0,
  ACL_ERROR_INVALID_PARAM = 100000,
  ACL_ERROR_REPEAT_INITIALIZE = 100002,
  ACL_ERROR_RT_INVALID_DEVICEID = 107001,
  ACL_ERROR_RT_CONTEXT_NULL = 107002,
  ACL_ERROR_RT_STREAM_CONTEXT = 107003,
  ACL_ERROR_RT_MEMORY_ALLOCATION = 207001,
  ACL_ERROR_RT_AICORE_EXCEPTION = 507015,
};
enum { ACL_MEM_MALLOC_HUGE_FIRST = 0 };
enum { ACL_EVENT_SYNC = 1 };  // Streams may wait for the event, and it keeps no time.
enum { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEVICE_TO_HOST = 2 };

// X(result, name, parameters)
// clang-format off
#define ACL_FUNCTIONS(X)                                                                          \
  X(int, aclInit, (const char *config_path))                                                      \
  X(int, aclrtSetDevice, (int32_t ordinal))                                                       \
  X(int, aclrtResetDevice, (int32_t ordinal))                                                     \
  X(int, aclrtGetCurrentContext, (void **out_context))                                            \
  X(int, aclrtSetCurrentContext, (void *context))                                                 \
  X(int, aclrtMalloc, (void **out_address, size_t bytes, int policy))                             \
  X(int, aclrtFree, (void *address))                                                              \
  X(int, aclrtMemcpy, (void *dst, size_t room, const void *src, size_t bytes, int direction))     \
  X(int, aclrtMemsetAsync, (void *dst, size_t room, int32_t value, size_t bytes, void *stream))   \
  X(int, aclrtCreateStream, (void **out_stream))                                                  \
  X(int, aclrtDestroyStream, (void *stream))                                                      \
  X(int, aclrtSynchronizeStream, (void *stream))                                                  \
  X(int, aclrtCreateEventExWithFlag, (void **out_event, uint32_t flags))                          \
  X(int, aclrtDestroyEvent, (void *event))                                                        \
  X(int, aclrtRecordEvent, (void *event, void *stream))                                           \
  X(int, aclrtStreamWaitEvent, (void *stream, void *event))                                       \
  X(const char *, aclrtGetSocName, (void))                                                        \
  X(const char *, aclGetRecentErrMsg, (void))

typedef struct acl_counter_t {
  const char *name;
  int64_t value;
} acl_counter_t;
enum { ACL_COUNTERS = 8 };

// What this simulator adds to runtime/simulator.h:
// - the text that a host compiler builds in place of `source`, to be freed; NULL if memory is short
// - how many calls so far would have blocked the host
// - the counters of this thread's latest call
#define ACL_SIMULATOR_FUNCTIONS(X)                                                                \
  X(char *, ascend_sim_host_source, (const char *source, const char *entry))                      \
  X(int64_t, ascend_sim_host_waits, (void))                                                       \
  X(void, ascend_sim_counters, (acl_counter_t out_counters[ACL_COUNTERS]))
// clang-format on

// The one host function of a kernel's source. It returns 0, or the code from rtGetC2cCtrlAddr.
#define ACL_LAUNCH_SYMBOL "td_ascend_launch"
typedef int (*acl_launch_t)(uint32_t blocks, void *stream, void *workspace, void *status,
                            const int32_t grid[3], const uint64_t *slots);

#endif  // TDKIT_RUNTIME_ASCEND_ACL_H
