// The part of HIP's C interface that tdkit uses, so that building needs no ROCm. The simulator
// defines the same functions.
#ifndef TDKIT_RUNTIME_HIP_API_H
#define TDKIT_RUNTIME_HIP_API_H

#include <tdkit/runtime.h>

typedef int hip_result_t;

enum {
  HIP_SUCCESS = 0,
  HIP_INVALID_VALUE = 1,
  HIP_OUT_OF_MEMORY = 2,
  HIP_NO_DEVICE = 100,
  HIP_INVALID_DEVICE = 101,
  HIP_NO_BINARY_FOR_GPU = 209,
  HIP_INVALID_HANDLE = 400,
  HIP_ILLEGAL_STATE = 401,
  HIP_NOT_FOUND = 500,
  HIP_LAUNCH_FAILURE = 719,
  HIP_COOPERATIVE_TOO_LARGE = 720,
  HIP_CAPTURE_UNSUPPORTED = 900,
  HIP_CAPTURE_WAS_INVALIDATED = 901,
  HIP_CAPTURE_MERGE = 902,
  HIP_CAPTURE_UNMATCHED = 903,
  HIP_CAPTURE_UNJOINED = 904,
  HIP_CAPTURE_IMPLICIT = 906,
  HIP_CAPTURE_WRONG_THREAD = 908,
};

enum { HIP_CAPTURE_NONE, HIP_CAPTURE_ACTIVE, HIP_CAPTURE_INVALIDATED };      // A stream's status.
enum { HIP_CAPTURE_GLOBAL, HIP_CAPTURE_THREAD_LOCAL, HIP_CAPTURE_RELAXED };  // Modes.

// hipDeviceProp_tR0600, whose layout is fixed for ROCm 6 and later.
typedef struct {
  _Alignas(8) char before[1160];
  char chip[256];  // gcnArchName: the chip and its features, as in "gfx942:sramecc+:xnack-".
  char after[56];
} hip_properties_t;

enum {
  HIP_HOST_TO_DEVICE = 1,
  HIP_DEVICE_TO_HOST = 2,
  HIP_HOST_REGISTER_MAPPED = 2,
  HIP_STREAM_NON_BLOCKING = 1,
  HIP_EVENT_DISABLE_TIMING = 2,
  HIP_ATTRIBUTE_COMPUTE_UNITS = 63,
};

// The keys of a launch's `extra` list.
#define HIP_LAUNCH_BUFFER ((void *)1)
#define HIP_LAUNCH_BUFFER_SIZE ((void *)2)
#define HIP_LAUNCH_END ((void *)3)

// X(result type, name, parameters...)
#define HIP_FUNCTIONS(X)                                                                       \
  X(const char *, hipGetErrorName, hip_result_t result)                                        \
  X(const char *, hipGetErrorString, hip_result_t result)                                      \
  X(hip_result_t, hipInit, unsigned flags)                                                     \
  X(hip_result_t, hipGetDeviceCount, int *count)                                               \
  X(hip_result_t, hipGetDevice, int *ordinal)                                                  \
  X(hip_result_t, hipSetDevice, int ordinal)                                                   \
  X(hip_result_t, hipDeviceGetAttribute, int *value, int attribute, int ordinal)               \
  X(hip_result_t, hipGetDevicePropertiesR0600, hip_properties_t *properties, int ordinal)      \
  X(hip_result_t, hipThreadExchangeStreamCaptureMode, int *mode)                               \
  X(hip_result_t, hipMalloc, void **address, size_t bytes)                                     \
  X(hip_result_t, hipFree, void *address)                                                      \
  X(hip_result_t, hipMemcpyWithStream, void *to, const void *from, size_t bytes, int kind,     \
    void *stream)                                                                              \
  X(hip_result_t, hipMemsetAsync, void *to, int value, size_t bytes, void *stream)             \
  X(hip_result_t, hipHostRegister, void *host, size_t bytes, unsigned flags)                   \
  X(hip_result_t, hipHostGetDevicePointer, void **address, void *host, unsigned flags)         \
  X(hip_result_t, hipHostUnregister, void *host)                                               \
  X(hip_result_t, hipStreamCreateWithFlags, void **stream, unsigned flags)                     \
  X(hip_result_t, hipStreamDestroy, void *stream)                                              \
  X(hip_result_t, hipStreamSynchronize, void *stream)                                          \
  X(hip_result_t, hipStreamGetCaptureInfo, void *stream, int *status, unsigned long long *id)  \
  X(hip_result_t, hipStreamWaitEvent, void *stream, void *event, unsigned flags)               \
  X(hip_result_t, hipEventCreateWithFlags, void **event, unsigned flags)                       \
  X(hip_result_t, hipEventDestroy, void *event)                                                \
  X(hip_result_t, hipEventRecord, void *event, void *stream)                                   \
  X(hip_result_t, hipModuleLoadData, void **module, const void *image)                         \
  X(hip_result_t, hipModuleUnload, void *module)                                               \
  X(hip_result_t, hipModuleGetFunction, void **function, void *module, const char *name)       \
  X(hip_result_t, hipModuleLaunchKernel, void *function, unsigned grid_x, unsigned grid_y,     \
    unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes, \
    void *stream, void **parameters, void **extra)                                             \
  X(hip_result_t, hipModuleLaunchCooperativeKernel, void *function, unsigned grid_x,           \
    unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,    \
    unsigned lds_bytes, void *stream, void **parameters)                                       \
  X(hip_result_t, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int *workgroups,         \
    void *function, int threads, size_t lds_bytes)

// What this simulator adds to runtime/simulator.h: the counters of the latest call in the process,
// and the instructions of its last launch.
typedef void (*hip_instruction_visitor_t)(void *user, uint32_t address, const char *text,
                                          int64_t executions, int64_t cycles,
                                          int64_t conflict_cycles);

#define HIP_SIMULATOR_FUNCTIONS(X)                                       \
  X(void, td_sim_visit_counters, td_counter_visitor_t visit, void *user) \
  X(void, td_sim_visit_instructions, hip_instruction_visitor_t visit, void *user)

#endif
