// The gfx942 device: HIP, or the simulator that stands in for it, loaded when the device is opened.
#include <stdlib.h>
#include <string.h>

#include "base/hip_contract.h"
#include "runtime/device.h"
#include "runtime/hip/api.h"
#include "runtime/hip/grid.h"
#include "runtime/simulator.h"
#include "runtime/vendor.h"

typedef struct {
#define POINTER(result, name, ...) result (*name)(__VA_ARGS__);
  HIP_FUNCTIONS(POINTER)
  HIP_SIMULATOR_FUNCTIONS(POINTER)
#undef POINTER
  bool simulated;
  simulator_t simulator;
  int ordinal;
  int compute_units;
  vendor_failure_t failed_release;
} hip_t;

typedef struct {
  void *module, *function;
  unsigned threads;
  bool takes_origin;
} hip_code_t;

enum { MAX_THREADS = 1024 };

static td_status_t check(const hip_t *hip, const char *call, hip_result_t result,
                         td_error_t *error) {
  if (result == HIP_SUCCESS) return TD_OK;
  td_status_t status = result == HIP_OUT_OF_MEMORY ? TD_OUT_OF_MEMORY : TD_DEVICE_ERROR;
  if (result == HIP_NO_BINARY_FOR_GPU || result == HIP_COOPERATIVE_TOO_LARGE)
    status = TD_UNSUPPORTED;
  if (hip->simulated)
    return error_set(error, status, "gfx942 simulator: %s", hip->hipGetErrorString(result));
  return error_set(error, status, "%s failed with %s: %s", call, hip->hipGetErrorName(result),
                   hip->hipGetErrorString(result));
}

// While the host captures a graph, HIP refuses calls such as hipMalloc and hipFree, and invalidates
// the capture, unless the calling thread is in relaxed mode. Ours are no part of any graph, so we
// make them in that mode. Returns the previous one. HIP can only fail for a mode that is unknown.
static int exchange_capture_mode(const hip_t *hip, int mode) {
  (void)hip->hipThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

// HIP's per-thread state. We restore it after each call, as a host such as PyTorch relies on it.
typedef struct {
  int ordinal, capture_mode;
} thread_state_t;

static td_status_t enter_device(const hip_t *hip, thread_state_t *out_previous, td_error_t *error) {
  RETURN_IF_ERROR(check(hip, "hipGetDevice", hip->hipGetDevice(&out_previous->ordinal), error));
  if (out_previous->ordinal != hip->ordinal)
    RETURN_IF_ERROR(check(hip, "hipSetDevice", hip->hipSetDevice(hip->ordinal), error));
  out_previous->capture_mode = exchange_capture_mode(hip, HIP_CAPTURE_RELAXED);
  return TD_OK;
}

static td_status_t leave_device(const hip_t *hip, thread_state_t previous, const char *call,
                                hip_result_t result, td_error_t *error) {
  td_status_t status = check(hip, call, result, error);
  exchange_capture_mode(hip, previous.capture_mode);
  if (previous.ordinal == hip->ordinal) return status;
  hip_result_t restored = hip->hipSetDevice(previous.ordinal);
  return status != TD_OK ? status : check(hip, "hipSetDevice", restored, error);
}

// The td_status_t of a HIP call made on our device.
#define CALL(hip, error, name, ...)                                                          \
  ({                                                                                         \
    thread_state_t previous = {0};                                                           \
    td_status_t entered = enter_device(hip, &previous, error);                               \
    entered ? entered : leave_device(hip, previous, #name, (hip)->name(__VA_ARGS__), error); \
  })

static td_status_t load_library(hip_t *hip, void **out_library, td_error_t *error) {
  static const char *const names[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                      "/opt/rocm/lib/libamdhip64.so", NULL};
  void *library = NULL;
  RETURN_IF_ERROR(hip->simulated ? vendor_open_simulator("libtdkit_sim_gfx942.so", &library, error)
                                 : vendor_open(names, &library, error));
  *out_library = library;
  td_status_t status = TD_OK;
#define RESOLVE(result, name, ...) \
  status = status ? status : vendor_resolve(library, #name, (void *)&hip->name, error);
  HIP_FUNCTIONS(RESOLVE)
  if (!hip->simulated) return status;
  HIP_SIMULATOR_FUNCTIONS(RESOLVE)
#undef RESOLVE
  return status;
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
  if (options->trace_path && !options->simulate)
    return error_set(error, TD_UNSUPPORTED, "only the simulated gfx942 writes a timeline");
  void *library = NULL;
  hip_t found = {.simulated = options->simulate, .ordinal = options->ordinal};
  if (load_library(&found, &library, error) != TD_OK || find_device(&found, error) != TD_OK) {
    if (found.simulated) return TD_UNAVAILABLE;
    return error_set(error, TD_UNAVAILABLE,
                     "gfx942 needs ROCm 6 or later and an MI300, or else the simulator: %s",
                     error ? error->message : "");
  }
  hip_t *hip = malloc(sizeof *hip);
  if (!hip) return error_out_of_memory(error);
  *hip = found;
  td_status_t status = hip->simulated
                           ? simulator_attach(&hip->simulator, library, options->trace_path, error)
                           : TD_OK;
  if (status == TD_OK)
    *out_state = hip;
  else
    free(hip);
  return status;
}

static td_status_t close_device(void *state, td_error_t *error) {
  hip_t *hip = state;
  td_status_t status = vendor_report_failure(&hip->failed_release, error);
  status = simulator_detach(&hip->simulator, status, error);
  free(hip);
  return status;
}

static int32_t concurrency(void *state) { return ((const hip_t *)state)->compute_units; }

static td_status_t allocate(void *state, size_t bytes, void **out_address, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipMalloc, out_address, bytes);
}

static void release(hip_t *hip, const char *name, hip_result_t (*call)(void *), void *handle) {
  td_error_t error;
  int mode = exchange_capture_mode(hip, HIP_CAPTURE_RELAXED);
  vendor_keep_failure(&hip->failed_release, check(hip, name, call(handle), &error), &error);
  exchange_capture_mode(hip, mode);
}

#define RELEASE(hip, name, handle) release(hip, #name, ((hip_t *)(hip))->name, handle)

static void free_memory(void *state, void *address) { RELEASE(state, hipFree, address); }

// Unlike hipMemcpy, these copies may be made while some stream is being captured.
static td_status_t write_memory(void *state, void *address, const void *host, size_t bytes,
                                td_error_t *error) {
  return CALL((const hip_t *)state, error, hipMemcpyWithStream, address, host, bytes,
              HIP_HOST_TO_DEVICE, NULL);
}

static td_status_t read_memory(void *state, const void *address, void *host, size_t bytes,
                               td_error_t *error) {
  return CALL((const hip_t *)state, error, hipMemcpyWithStream, host, address, bytes,
              HIP_DEVICE_TO_HOST, NULL);
}

static td_status_t unmap(void *state, void *host, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipHostUnregister, host);
}

static td_status_t map(void *state, void *host, size_t bytes, void **out_address,
                       td_error_t *error) {
  const hip_t *hip = state;
  RETURN_IF_ERROR(CALL(hip, error, hipHostRegister, host, bytes, HIP_HOST_REGISTER_MAPPED));
  td_status_t status = CALL(hip, error, hipHostGetDevicePointer, out_address, host, 0);
  if (status != TD_OK) (void)unmap(state, host, NULL);
  return status;
}

static td_status_t create_stream(void *state, void **out_stream, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipStreamCreateWithFlags, out_stream,
              HIP_STREAM_NON_BLOCKING);
}

static void destroy_stream(void *state, void *stream) { RELEASE(state, hipStreamDestroy, stream); }

static td_status_t synchronize(void *state, void *stream, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipStreamSynchronize, stream);
}

static td_status_t create_event(void *state, void **out_event, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipEventCreateWithFlags, out_event,
              HIP_EVENT_DISABLE_TIMING);
}

static void destroy_event(void *state, void *event) { RELEASE(state, hipEventDestroy, event); }

static td_status_t record_event(void *state, void *event, void *stream, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipEventRecord, event, stream);
}

static td_status_t await_event(void *state, void *event, void *stream, td_error_t *error) {
  return CALL((const hip_t *)state, error, hipStreamWaitEvent, stream, event, 0);
}

static td_status_t clear(void *state, void *address, size_t bytes, void *stream,
                         td_error_t *error) {
  return CALL((const hip_t *)state, error, hipMemsetAsync, address, 0, bytes, stream);
}

// An invalid `stream` counts as not captured; the next call on it reports the error.
static uint64_t capture(void *state, void *stream) {
  int status = HIP_CAPTURE_NONE;
  unsigned long long id = 0;
  if (!stream || ((const hip_t *)state)->hipStreamGetCaptureInfo(stream, &status, &id)) return 0;
  return status == HIP_CAPTURE_NONE ? 0 : id + 1;
}

// HIP gives the same error whatever keeps a code object from loading, so we ask about the chip.
static td_status_t explain_load_failure(const hip_t *hip, const artifact_t *artifact,
                                        td_status_t status, td_error_t *error) {
  const char *report = error ? error->message : "";
  hip_properties_t properties = {0};
  if (hip->hipGetDevicePropertiesR0600(&properties, hip->ordinal) == HIP_SUCCESS) {
    char *chip = properties.chip;
    chip[sizeof properties.chip - 1] = '\0';
    chip[strcspn(chip, ":")] = '\0';
    if (*chip && strcmp(chip, TARGET_AMD) != 0) {
      return error_set(error, TD_UNSUPPORTED, "HIP device %d is a %s, not a gfx942: %s",
                       hip->ordinal, chip, report);
    }
  }
  return error_set(error, status, "cannot load kernel '%s': %s%s", artifact->entry, report,
                   hip->simulated ? "" : "; with AMD_LOG_LEVEL=1, HIP prints more");
}

static void unload(void *state, void *loaded) {
  hip_code_t *code = loaded;
  if (code->module) RELEASE(state, hipModuleUnload, code->module);
  free(code);
}

static td_status_t load(void *state, const artifact_t *artifact, void **out_code,
                        td_error_t *error) {
  int64_t threads = artifact_setting(artifact, HIP_SETTING_THREADS, 0);
  if (threads < 1 || threads > MAX_THREADS)
    return error_set(error, TD_BAD_ARTIFACT, "%s has no valid workgroup size", artifact->entry);
  hip_code_t *code = calloc(1, sizeof *code);
  if (!code) return error_out_of_memory(error);
  code->threads = (unsigned)threads;
  code->takes_origin = artifact_setting(artifact, HIP_SETTING_TAKES_ORIGIN, 0) != 0;
  const hip_t *hip = state;
  td_status_t status = CALL(hip, error, hipModuleLoadData, &code->module, artifact->code);
  if (status != TD_OK) status = explain_load_failure(hip, artifact, status, error);
  if (status == TD_OK)
    status = CALL(hip, error, hipModuleGetFunction, &code->function, code->module,
                  hip_symbol(artifact->entry));
  if (status == TD_OK)
    *out_code = code;
  else
    unload(state, code);
  return status;
}

static td_status_t resident_programs(void *state, const artifact_t *artifact, void *loaded,
                                     int64_t *out_programs, td_error_t *error) {
  (void)artifact;
  const hip_t *hip = state;
  const hip_code_t *code = loaded;
  int per_unit = 0;
  RETURN_IF_ERROR(CALL(hip, error, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, &per_unit,
                       code->function, (int)code->threads, 0));
  *out_programs = (int64_t)per_unit * hip->compute_units;
  return TD_OK;
}

// This call takes the address of each argument, where the ordinary one also takes a buffer.
static td_status_t launch_cooperative(const hip_t *hip, const device_launch_t *launch,
                                      td_abi_slot_t *slots, size_t count, td_error_t *error) {
  const hip_code_t *code = launch->code;
  void *parameters[TD_ABI_MAX_SLOTS + HIP_HIDDEN_SLOTS];
  for (size_t i = 0; i < count; ++i) parameters[i] = &slots[i];
  return CALL(hip, error, hipModuleLaunchCooperativeKernel, code->function, launch->grid[0],
              launch->grid[1], launch->grid[2], code->threads, 1, 1, 0, launch->stream, parameters);
}

static td_status_t launch_part(const hip_t *hip, const device_launch_t *launch, hip_part_t part,
                               td_error_t *error) {
  const hip_code_t *code = launch->code;
  td_abi_slot_t slots[TD_ABI_MAX_SLOTS + HIP_HIDDEN_SLOTS];
  size_t count = launch->slot_count + HIP_GRID_SLOT;
  memcpy(slots, launch->slots, count * sizeof slots[0]);
  for (int axis = 0; axis < 3; ++axis)
    slots[count++] = (td_abi_slot_t)part.origin[axis] << HIP_ORIGIN_SHIFT | launch->grid[axis];
  if (launch->together) return launch_cooperative(hip, launch, slots, count, error);
  size_t bytes = count * sizeof slots[0];
  void *extra[] = {HIP_LAUNCH_BUFFER, slots, HIP_LAUNCH_BUFFER_SIZE, &bytes, HIP_LAUNCH_END};
  return CALL(hip, error, hipModuleLaunchKernel, code->function, part.size[0], part.size[1],
              part.size[2], code->threads, 1, 1, 0, launch->stream, NULL, extra);
}

// For an old kernel that cannot run in parts. A grid too long in x is refused here, as no HIP
// release takes it. The limits on y and z vary by release, so such a grid is tried, and the error
// explained.
static td_status_t launch_whole(const hip_t *hip, const device_launch_t *launch,
                                td_error_t *error) {
  const int32_t *grid = launch->grid;
  unsigned threads = ((const hip_code_t *)launch->code)->threads;
  int axis = 0;
  while (axis < 3 && grid[axis] <= hip_axis_limit(axis, threads)) ++axis;
  hip_part_t whole = {.size = {grid[0], grid[1], grid[2]}};
  td_status_t status = axis > 0 ? launch_part(hip, launch, whole, error) : TD_UNSUPPORTED;
  if (status == TD_OK || axis == 3) return status;
  return error_set(error, TD_UNSUPPORTED,
                   "kernel '%s' is from an earlier tdkit, and must be compiled again to run %d "
                   "programs along %c: HIP's limit is %d%s%s",
                   launch->artifact->entry, grid[axis], 'x' + axis, hip_axis_limit(axis, threads),
                   axis > 0 ? "; " : "", axis > 0 && error ? error->message : "");
}

static td_status_t launch_in_parts(const hip_t *hip, const device_launch_t *launch,
                                   td_error_t *error) {
  unsigned threads = ((const hip_code_t *)launch->code)->threads;
  hip_part_t part = hip_first_part(launch->grid, threads);
  td_status_t status = TD_OK;
  simulator_bracket(&hip->simulator, true);
  do {
    status = launch_part(hip, launch, part, error);
  } while (status == TD_OK && hip_next_part(launch->grid, threads, &part));
  simulator_bracket(&hip->simulator, false);
  return status;
}

static td_status_t launch_kernel(void *state, const device_launch_t *launch, td_error_t *error) {
  // ROCm 6 would leave a cooperative launch out of the graph, and run it at once.
  if (launch->together && capture(state, launch->stream)) {
    return error_set(error, TD_UNSUPPORTED,
                     "kernel '%s' cannot be captured in a graph, as its programs start together",
                     launch->artifact->entry);
  }
  if (launch->together) return launch_part(state, launch, (hip_part_t){0}, error);
  bool takes_origin = ((const hip_code_t *)launch->code)->takes_origin;
  return (takes_origin ? launch_in_parts : launch_whole)(state, launch, error);
}

static void bracket_counters(void *state, bool begins) {
  simulator_bracket(&((const hip_t *)state)->simulator, begins);
}

static void visit_counters(void *state, td_counter_visitor_t visit, void *user) {
  const hip_t *hip = state;
  if (hip->simulated) hip->td_sim_visit_counters(visit, user);
}

const device_ops_t hip_device = {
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
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .await_event = await_event,
    .clear = clear,
    .capture = capture,
    .load = load,
    .unload = unload,
    .launch = launch_kernel,
    .resident_programs = resident_programs,
    .map = map,
    .unmap = unmap,
    .visit_counters = visit_counters,
    .bracket_counters = bracket_counters,
};
