// The gfx942 device: HIP, or the simulator that stands in for it, loaded when the device is opened.
#include <stdlib.h>
#include <string.h>

#include "runtime/device.h"
#include "runtime/hip/api.h"
#include "runtime/hip/symbol.h"
#include "runtime/vendor.h"

typedef struct {
#define POINTER(result, name, ...) result (*name)(__VA_ARGS__);
  HIP_FUNCTIONS(POINTER)
  HIP_SIMULATOR_FUNCTIONS(POINTER)
#undef POINTER
  bool simulated;
  int ordinal;
  int compute_units;
  vendor_failure_t failed_release;
} hip_t;

typedef struct {
  void *module, *function;
  unsigned threads;
} hip_code_t;

// After the arguments come the status record and the workspace, and then the grid.
enum { CORE_HIDDEN_SLOTS = 2, GRID_SLOTS = 3, MAX_THREADS = 1024 };

static td_status_t check(const hip_t *hip, const char *call, hip_result_t result,
                         td_error_t *error) {
  if (result == HIP_SUCCESS) return TD_OK;
  td_status_t status = result == HIP_OUT_OF_MEMORY ? TD_OUT_OF_MEMORY : TD_DEVICE_ERROR;
  if (result == HIP_NO_BINARY_FOR_GPU)
    return error_set(error, TD_UNSUPPORTED, "HIP device %d is not a gfx942", hip->ordinal);
  if (hip->simulated)
    return error_set(error, status, "gfx942 simulator: %s", hip->hipGetErrorString(result));
  return error_set(error, status, "%s failed with %s: %s", call, hip->hipGetErrorName(result),
                   hip->hipGetErrorString(result));
}

// HIP's current device belongs to the thread, and a host such as PyTorch relies on it staying.
static td_status_t enter_device(const hip_t *hip, int *out_previous, td_error_t *error) {
  RETURN_IF_ERROR(check(hip, "hipGetDevice", hip->hipGetDevice(out_previous), error));
  if (*out_previous == hip->ordinal) return TD_OK;
  return check(hip, "hipSetDevice", hip->hipSetDevice(hip->ordinal), error);
}

static td_status_t leave_device(const hip_t *hip, int previous, const char *call,
                                hip_result_t result, td_error_t *error) {
  td_status_t status = check(hip, call, result, error);
  if (previous == hip->ordinal) return status;
  hip_result_t restored = hip->hipSetDevice(previous);
  return status != TD_OK ? status : check(hip, "hipSetDevice", restored, error);
}

// Returns the outcome of a HIP call made on our device.
#define RETURN_CALL(hip, error, name, ...)                                      \
  do {                                                                          \
    int previous = 0;                                                           \
    RETURN_IF_ERROR(enter_device(hip, &previous, error));                       \
    return leave_device(hip, previous, #name, (hip)->name(__VA_ARGS__), error); \
  } while (0)

static td_status_t load_library(hip_t *hip, td_error_t *error) {
  static const char *const names[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                      "/opt/rocm/lib/libamdhip64.so", NULL};
  static const struct {
    const char *name;
    size_t offset;
  } functions[] = {
#define ENTRY(result, name, ...) {#name, offsetof(hip_t, name)},
      HIP_FUNCTIONS(ENTRY)
#undef ENTRY
  };
  void *library = NULL;
  RETURN_IF_ERROR(hip->simulated ? vendor_open_simulator("libtdkit_sim_gfx942.so", &library, error)
                                 : vendor_open(names, &library, error));
  for (size_t i = 0; i < sizeof functions / sizeof functions[0]; ++i)
    RETURN_IF_ERROR(
        vendor_resolve(library, functions[i].name, (char *)hip + functions[i].offset, error));
  if (!hip->simulated) return TD_OK;
  return vendor_resolve(library, "td_sim_visit_counters", (void *)&hip->td_sim_visit_counters,
                        error);
}

static td_status_t find_device(hip_t *hip, td_error_t *error) {
  int count = 0;
  hip_result_t result = hip->hipInit(0);
  if (result == HIP_SUCCESS) result = hip->hipGetDeviceCount(&count);
  if (result != HIP_NO_DEVICE) RETURN_IF_ERROR(check(hip, "starting HIP", result, error));
  if (hip->ordinal < 0 || hip->ordinal >= count) {
    return error_set(error, TD_UNAVAILABLE, "there is no device %d: HIP finds %d", hip->ordinal,
                     count);
  }
  result =
      hip->hipDeviceGetAttribute(&hip->compute_units, HIP_ATTRIBUTE_COMPUTE_UNITS, hip->ordinal);
  return check(hip, "hipDeviceGetAttribute", result, error);
}

static td_status_t open_device(const td_device_options_t *options, void **out_state,
                               td_error_t *error) {
  if (options->trace_path) return error_set(error, TD_UNSUPPORTED, "gfx942 writes no timeline");
  hip_t found = {.simulated = options->simulate, .ordinal = options->ordinal};
  if (load_library(&found, error) != TD_OK || find_device(&found, error) != TD_OK) {
    if (found.simulated) return TD_UNAVAILABLE;
    return error_set(error, TD_UNAVAILABLE,
                     "gfx942 needs ROCm 6 or later and an MI300, or else the simulator: %s",
                     error ? error->message : "");
  }
  hip_t *hip = malloc(sizeof *hip);
  if (!hip) return error_out_of_memory(error);
  *hip = found;
  *out_state = hip;
  return TD_OK;
}

static td_status_t close_device(void *state, td_error_t *error) {
  td_status_t status = vendor_report_failure(&((hip_t *)state)->failed_release, error);
  free(state);
  return status;
}

static int32_t concurrency(void *state) { return ((const hip_t *)state)->compute_units; }

static td_status_t allocate(void *state, size_t bytes, void **out_address, td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipMalloc, out_address, bytes);
}

static void release(hip_t *hip, const char *call, hip_result_t result) {
  td_error_t error;
  vendor_keep_failure(&hip->failed_release, check(hip, call, result, &error), &error);
}

#define RELEASE(hip, name, handle) release(hip, #name, ((hip_t *)(hip))->name(handle))

static void free_memory(void *state, void *address) { RELEASE(state, hipFree, address); }

static td_status_t write_memory(void *state, void *address, const void *host, size_t bytes,
                                td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipMemcpy, address, host, bytes, HIP_HOST_TO_DEVICE);
}

static td_status_t read_memory(void *state, const void *address, void *host, size_t bytes,
                               td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipMemcpy, host, address, bytes, HIP_DEVICE_TO_HOST);
}

static td_status_t register_host(const hip_t *hip, void *host, size_t bytes, td_error_t *error) {
  RETURN_CALL(hip, error, hipHostRegister, host, bytes, HIP_HOST_REGISTER_MAPPED);
}

static td_status_t find_mapping(const hip_t *hip, void *host, void **out_address,
                                td_error_t *error) {
  RETURN_CALL(hip, error, hipHostGetDevicePointer, out_address, host, 0);
}

static td_status_t unmap(void *state, void *host, td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipHostUnregister, host);
}

static td_status_t map(void *state, void *host, size_t bytes, void **out_address,
                       td_error_t *error) {
  RETURN_IF_ERROR(register_host(state, host, bytes, error));
  td_status_t status = find_mapping(state, host, out_address, error);
  if (status != TD_OK) (void)unmap(state, host, NULL);
  return status;
}

static td_status_t create_stream(void *state, void **out_stream, td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipStreamCreateWithFlags, out_stream,
              HIP_STREAM_NON_BLOCKING);
}

static void destroy_stream(void *state, void *stream) { RELEASE(state, hipStreamDestroy, stream); }

static td_status_t synchronize(void *state, void *stream, td_error_t *error) {
  RETURN_CALL((const hip_t *)state, error, hipStreamSynchronize, stream);
}

static td_status_t load_module(const hip_t *hip, const artifact_t *artifact, hip_code_t *code,
                               td_error_t *error) {
  RETURN_CALL(hip, error, hipModuleLoadData, &code->module, artifact->code);
}

static td_status_t find_function(const hip_t *hip, const artifact_t *artifact, hip_code_t *code,
                                 td_error_t *error) {
  RETURN_CALL(hip, error, hipModuleGetFunction, &code->function, code->module,
              hip_symbol(artifact->entry));
}

static void unload(void *state, void *loaded) {
  hip_code_t *code = loaded;
  if (code->module) RELEASE(state, hipModuleUnload, code->module);
  free(code);
}

static td_status_t load(void *state, const artifact_t *artifact, void **out_code,
                        td_error_t *error) {
  int64_t threads = artifact_setting(artifact, "threads", 0);
  if (threads < 1 || threads > MAX_THREADS)
    return error_set(error, TD_BAD_ARTIFACT, "%s has no valid workgroup size", artifact->entry);
  hip_code_t *code = calloc(1, sizeof *code);
  if (!code) return error_out_of_memory(error);
  code->threads = (unsigned)threads;
  td_status_t status = load_module(state, artifact, code, error);
  if (status == TD_OK) status = find_function(state, artifact, code, error);
  if (status == TD_OK)
    *out_code = code;
  else
    unload(state, code);
  return status;
}

static td_status_t launch_kernel(void *state, const device_launch_t *launch, td_error_t *error) {
  const hip_code_t *code = launch->code;
  const int32_t *grid = launch->grid;
  if ((uint64_t)grid[0] * code->threads > UINT32_MAX) {
    return error_set(error, TD_UNSUPPORTED,
                     "%d programs along x are too many for gfx942: with %u threads each, the limit "
                     "is %u",
                     grid[0], code->threads, UINT32_MAX / code->threads);
  }
  td_abi_slot_t slots[TD_ABI_MAX_SLOTS + CORE_HIDDEN_SLOTS + GRID_SLOTS];
  size_t count = launch->slot_count + CORE_HIDDEN_SLOTS;
  memcpy(slots, launch->slots, count * sizeof slots[0]);
  for (int axis = 0; axis < GRID_SLOTS; ++axis) slots[count++] = grid[axis];
  size_t bytes = count * sizeof slots[0];
  void *extra[] = {HIP_LAUNCH_BUFFER, slots, HIP_LAUNCH_BUFFER_SIZE, &bytes, HIP_LAUNCH_END};
  RETURN_CALL((const hip_t *)state, error, hipModuleLaunchKernel, code->function, grid[0], grid[1],
              grid[2], code->threads, 1, 1, 0, launch->stream, NULL, extra);
}

static void visit_counters(void *state, td_counter_visitor_t visit, void *user) {
  const hip_t *hip = state;
  if (hip->simulated) hip->td_sim_visit_counters(visit, user);
}

const device_ops_t hip_device = {
    .target = "gfx942",
    .open = open_device,
    .close = close_device,
    .concurrency = concurrency,
    .allocate = allocate,
    .free = free_memory,
    .write = write_memory,
    .read = read_memory,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .synchronize = synchronize,
    .load = load,
    .unload = unload,
    .launch = launch_kernel,
    .map = map,
    .unmap = unmap,
    .visit_counters = visit_counters,
};
