// The simulator's face: a stand-in for the HIP library with one device. Every launch runs to its
// end before the call returns, and a finding becomes the text that hipGetErrorString gives.
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/hip/api.h"
#include "sim/amd/dispatch.h"
#include "sim/amd/profile.h"
#include "sim/amd/startup.h"

#define DECLARE(result, name, ...) TD_API result name(__VA_ARGS__);
HIP_FUNCTIONS(DECLARE)
HIP_SIMULATOR_FUNCTIONS(DECLARE)

enum { ALLOCATION_ALIGNMENT = 256 };

// Fresh memory holds NaN, but only this much of it: a huge allocation should stay sparse.
static const int64_t max_poisoned_bytes = 16 << 20;

// HIP's interface has no context argument.
static struct {
  pthread_mutex_t mutex;
  address_space_t memory;
  const kernel_t *latest;
} device = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local finding_t finding;

static void enter(void) {
  pthread_mutex_lock(&device.mutex);
  finding.message[0] = '\0';
}

static hip_result_t leave(hip_result_t failure) {
  pthread_mutex_unlock(&device.mutex);
  return finding_exists(&finding) ? failure : HIP_SUCCESS;
}

static hip_result_t require(bool condition, hip_result_t failure, const char *message) {
  enter();
  if (!condition) finding_report(&finding, "%s", message);
  return leave(failure);
}

const char *hipGetErrorName(hip_result_t result) {
  switch (result) {
    case HIP_SUCCESS: return "hipSuccess";
    case HIP_INVALID_VALUE: return "hipErrorInvalidValue";
    case HIP_OUT_OF_MEMORY: return "hipErrorOutOfMemory";
    case HIP_INVALID_DEVICE: return "hipErrorInvalidDevice";
    case HIP_INVALID_IMAGE: return "hipErrorInvalidImage";
    case HIP_NOT_FOUND: return "hipErrorNotFound";
    case HIP_LAUNCH_FAILURE: return "hipErrorLaunchFailure";
    default: return "hipErrorUnknown";
  }
}

const char *hipGetErrorString(hip_result_t result) {
  return result != HIP_SUCCESS && finding_exists(&finding) ? finding.message
                                                           : hipGetErrorName(result);
}

hip_result_t hipInit(unsigned flags) {
  return require(flags == 0, HIP_INVALID_VALUE, "flags must be 0");
}

hip_result_t hipGetDeviceCount(int *count) {
  *count = 1;
  return HIP_SUCCESS;
}

hip_result_t hipGetDevice(int *ordinal) {
  *ordinal = 0;
  return HIP_SUCCESS;
}

hip_result_t hipSetDevice(int ordinal) {
  return require(ordinal == 0, HIP_INVALID_DEVICE, "the simulator has one device");
}

hip_result_t hipDeviceGetAttribute(int *value, int attribute, int ordinal) {
  *value = COMPUTE_UNITS;
  return require(attribute == HIP_ATTRIBUTE_COMPUTE_UNITS && ordinal == 0, HIP_INVALID_VALUE,
                 "unknown attribute or device");
}

hip_result_t hipMalloc(void **address, size_t bytes) {
  enter();
  // The gap after the last byte keeps an overrun out of the next allocation.
  uint8_t *base =
      bytes > INT64_MAX / 2
          ? NULL
          : aligned_alloc(ALLOCATION_ALIGNMENT,
                          round_up((int64_t)bytes, ALLOCATION_ALIGNMENT) + ALLOCATION_ALIGNMENT);
  if (base && address_space_add(&device.memory, (region_t){base, bytes, REGION_ALLOCATED})) {
    startup_fill_unset(base, min64((int64_t)bytes, max_poisoned_bytes), REAL);
    *address = base;
  } else {
    free(base);
    finding_report(&finding, "cannot allocate %zu bytes", bytes);
  }
  return leave(HIP_OUT_OF_MEMORY);
}

hip_result_t hipFree(void *address) {
  enter();
  if (!address || address_space_remove(&device.memory, address, REGION_ALLOCATED))
    free(address);
  else
    finding_report(&finding, "%p is not an allocation", address);
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipHostRegister(void *host, size_t bytes, unsigned flags) {
  (void)flags;
  enter();
  if (!address_space_add(&device.memory, (region_t){host, bytes, REGION_REGISTERED}))
    finding_report(&finding, "out of memory");
  return leave(HIP_OUT_OF_MEMORY);
}

hip_result_t hipHostGetDevicePointer(void **address, void *host, unsigned flags) {
  *address = host;
  return require(flags == 0, HIP_INVALID_VALUE, "flags must be 0");
}

hip_result_t hipHostUnregister(void *host) {
  enter();
  if (!address_space_remove(&device.memory, host, REGION_REGISTERED))
    finding_report(&finding, "%p is not registered", host);
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipMemcpy(void *to, const void *from, size_t bytes, int kind) {
  enter();
  bool to_device = kind == HIP_HOST_TO_DEVICE;
  uint64_t address = (uintptr_t)(to_device ? to : from);
  if (!to_device && kind != HIP_DEVICE_TO_HOST)
    finding_report(&finding, "unknown kind of copy %d", kind);
  else if (address_space_find(&device.memory, address, bytes, to_device))
    memmove(to, from, bytes);
  else if (bytes > 0)
    address_space_report(&device.memory, address, bytes, &finding);
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipStreamCreateWithFlags(void **stream, unsigned flags) {
  *stream = &device;
  return require(flags <= HIP_STREAM_NON_BLOCKING, HIP_INVALID_VALUE, "unknown flags");
}

hip_result_t hipStreamSynchronize(void *stream) {
  return require(!stream || stream == &device, HIP_INVALID_VALUE, "not a stream of the simulator");
}

hip_result_t hipStreamDestroy(void *stream) { return hipStreamSynchronize(stream); }

hip_result_t hipModuleLoadData(void **module, const void *image) {
  enter();
  code_object_t *object = code_object_load(image, &finding);
  if (object && !address_space_add(&device.memory, (region_t){object->image, object->image_bytes,
                                                              REGION_READ_ONLY})) {
    finding_report(&finding, "out of memory");
    code_object_destroy(object);
  } else if (object) {
    *module = object;
  }
  return leave(HIP_INVALID_IMAGE);
}

hip_result_t hipModuleUnload(void *module) {
  enter();
  code_object_t *object = module;
  if (device.latest && device.latest->decoder.image == object->image) device.latest = NULL;
  address_space_remove(&device.memory, object->image, REGION_READ_ONLY);
  code_object_destroy(object);
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipModuleGetFunction(void **function, void *module, const char *name) {
  enter();
  kernel_t *kernel = code_object_kernel(module, name, &finding);
  if (kernel) *function = kernel;
  return leave(HIP_NOT_FOUND);
}

static bool read_extra(void *const *extra, dispatch_t *dispatch) {
  if (!extra || extra[0] != HIP_LAUNCH_BUFFER || extra[2] != HIP_LAUNCH_BUFFER_SIZE ||
      extra[4] != HIP_LAUNCH_END)
    return finding_report(&finding, "the simulator takes arguments as one buffer, in `extra`");
  dispatch->arguments = extra[1];
  dispatch->argument_bytes = *(const size_t *)extra[3];
  return true;
}

hip_result_t hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned lds_bytes, void *stream,
                                   void **parameters, void **extra) {
  hip_result_t result = hipStreamSynchronize(stream);
  if (result != HIP_SUCCESS) return result;
  enter();
  dispatch_t dispatch = {
      function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, lds_bytes};
  if (!read_extra(parameters ? NULL : extra, &dispatch) || !dispatch_check(&dispatch, &finding))
    return leave(HIP_INVALID_VALUE);
  device.latest = dispatch.kernel;
  profile_reset(dispatch.kernel);
  // The host may have changed the rounding mode, or be flushing denormals.
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  dispatch_run(&dispatch, &device.memory, &finding);
  fesetenv(&host);
  return leave(HIP_LAUNCH_FAILURE);
}

// Visitors see a copy and run unlocked: Python's garbage collector may unload a kernel inside one.
void td_sim_visit_counters(td_counter_visitor_t visit, void *user) {
  enter();
  profile_counters_t counters = {0};
  if (device.latest) counters = profile_counters(device.latest);
  leave(HIP_SUCCESS);
  for (int i = 0; i < PROFILE_COUNTERS && counters.at[i].name; ++i)
    visit(user, counters.at[i].name, counters.at[i].value);
}

void td_sim_visit_instructions(hip_instruction_visitor_t visit, void *user) {
  enter();
  profile_row_t *rows = device.latest ? profile_rows(device.latest) : NULL;
  leave(HIP_SUCCESS);
  for (const profile_row_t *row = rows; row && row->executions > 0; ++row)
    visit(user, row->address, row->text, row->executions, row->cycles, row->conflict_cycles);
  free(rows);
}
