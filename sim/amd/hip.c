// The simulator's entry points: a stand-in for the HIP library with one device. Every launch runs
// to its end before the call returns, and a finding becomes the text that hipGetErrorString gives.
#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/hip/api.h"
#include "sim/amd/dispatch.h"
#include "sim/amd/profile.h"
#include "sim/amd/startup.h"
#include "sim/amd/streams.h"
#include "sim/common/exports.h"
#include "sim/common/timeline.h"

// The part of HIP that tdkit does not call, but its hosts do around it.
#define HOST_FUNCTIONS(X)                                                                          \
  X(hip_result_t, hipMemcpy, void *to, const void *from, size_t bytes, int kind)                   \
  X(hip_result_t, hipDeviceSynchronize, void)                                                      \
  X(hip_result_t, hipStreamIsCapturing, void *stream, int *status)                                 \
  X(hip_result_t, hipStreamBeginCapture, void *stream, int mode)                                   \
  X(hip_result_t, hipStreamEndCapture, void *stream, void **graph)                                 \
  X(hip_result_t, hipGraphInstantiate, void **executable, void *graph, void **bad_node, char *log, \
    size_t log_bytes)                                                                              \
  X(hip_result_t, hipGraphInstantiateWithFlags, void **executable, void *graph,                    \
    unsigned long long flags)                                                                      \
  X(hip_result_t, hipGraphLaunch, void *executable, void *stream)                                  \
  X(hip_result_t, hipGraphDestroy, void *graph)                                                    \
  X(hip_result_t, hipGraphExecDestroy, void *executable)

#define DECLARE(result, name, ...) TD_API result name(__VA_ARGS__);
HIP_FUNCTIONS(DECLARE)
HOST_FUNCTIONS(DECLARE)
HIP_SIMULATOR_FUNCTIONS(DECLARE)

enum { ALLOCATION_ALIGNMENT = 256, MAX_GRID_YZ = 65536, CLOCK_MHZ = 2100 };
_Static_assert((int)COMPUTE_UNITS <= (int)ORDER_MAX_CORES, "each has a place in the order");

// Fresh memory holds NaN, but only this much of it: a huge allocation should stay sparse.
static const int64_t max_poisoned_bytes = 16 << 20;

// HIP's interface has no context argument.
static struct {
  pthread_mutex_t mutex;
  address_space_t memory;
  const kernel_t *latest;
  tally_t counters;  // Of the latest call.
} device = {.mutex = PTHREAD_MUTEX_INITIALIZER};

// The calls that would have blocked the host until the device had done its work.
static _Atomic int64_t host_waits;

static _Thread_local finding_t finding;

static void enter(void) {
  pthread_mutex_lock(&device.mutex);
  finding.message[0] = '\0';
}

// Unlocks, and returns `failure` if the call has made a finding since enter().
static hip_result_t leave(hip_result_t failure) {
  pthread_mutex_unlock(&device.mutex);
  return finding_exists(&finding) ? failure : HIP_SUCCESS;
}

// The result of `step`, which runs between enter() and leave().
#define LOCKED(step) (enter(), leave(step))

// Returns from a call that has entered, if `step` fails.
#define LEAVE_IF_FAILED(step)                          \
  do {                                                 \
    hip_result_t outcome = (step);                     \
    if (outcome != HIP_SUCCESS) return leave(outcome); \
  } while (0)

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
    case HIP_NO_BINARY_FOR_GPU: return "hipErrorNoBinaryForGpu";
    case HIP_INVALID_HANDLE: return "hipErrorInvalidHandle";
    case HIP_ILLEGAL_STATE: return "hipErrorIllegalState";
    case HIP_NOT_FOUND: return "hipErrorNotFound";
    case HIP_LAUNCH_FAILURE: return "hipErrorLaunchFailure";
    case HIP_COOPERATIVE_TOO_LARGE: return "hipErrorCooperativeLaunchTooLarge";
    case HIP_CAPTURE_UNSUPPORTED: return "hipErrorStreamCaptureUnsupported";
    case HIP_CAPTURE_WAS_INVALIDATED: return "hipErrorStreamCaptureInvalidated";
    case HIP_CAPTURE_MERGE: return "hipErrorStreamCaptureMerge";
    case HIP_CAPTURE_UNMATCHED: return "hipErrorStreamCaptureUnmatched";
    case HIP_CAPTURE_UNJOINED: return "hipErrorStreamCaptureUnjoined";
    case HIP_CAPTURE_IMPLICIT: return "hipErrorStreamCaptureImplicit";
    case HIP_CAPTURE_WRONG_THREAD: return "hipErrorStreamCaptureWrongThread";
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

hip_result_t hipGetDevicePropertiesR0600(hip_properties_t *properties, int ordinal) {
  *properties = (hip_properties_t){.chip = "gfx942:sramecc+:xnack-"};
  return require(ordinal == 0, HIP_INVALID_DEVICE, "the simulator has one device");
}

static hip_result_t check_memory(bool was_enough) {
  if (!was_enough) finding_report(&finding, "out of memory");
  return was_enough ? HIP_SUCCESS : HIP_OUT_OF_MEMORY;
}

hip_result_t hipDeviceSynchronize(void) {
  ++host_waits;
  enter();
  LEAVE_IF_FAILED(capture_check_none(__func__, HIP_CAPTURE_UNSUPPORTED, &finding));
  return leave(check_memory(order_wait_for_all()));
}

// Memory. HIP waits for all streams before it frees or unregisters any.

hip_result_t hipMalloc(void **address, size_t bytes) {
  enter();
  LEAVE_IF_FAILED(capture_check_unsafe(__func__, &finding));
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
  ++host_waits;
  enter();
  LEAVE_IF_FAILED(capture_check_unsafe(__func__, &finding));
  if (address) LEAVE_IF_FAILED(check_memory(order_wait_for_all()));
  if (!address || address_space_remove(&device.memory, address, REGION_ALLOCATED))
    free(address);
  else
    finding_report(&finding, "%p is not an allocation", address);
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipHostRegister(void *host, size_t bytes, unsigned flags) {
  (void)flags;
  enter();
  LEAVE_IF_FAILED(capture_check_unsafe(__func__, &finding));
  if (!address_space_add(&device.memory, (region_t){host, bytes, REGION_REGISTERED}))
    finding_report(&finding, "out of memory");
  return leave(HIP_OUT_OF_MEMORY);
}

hip_result_t hipHostGetDevicePointer(void **address, void *host, unsigned flags) {
  *address = host;
  return require(flags == 0, HIP_INVALID_VALUE, "flags must be 0");
}

hip_result_t hipHostUnregister(void *host) {
  ++host_waits;
  enter();
  LEAVE_IF_FAILED(capture_check_unsafe(__func__, &finding));
  LEAVE_IF_FAILED(check_memory(order_wait_for_all()));
  if (!address_space_remove(&device.memory, host, REGION_REGISTERED))
    finding_report(&finding, "%p is not registered", host);
  return leave(HIP_INVALID_VALUE);
}

// Copies after the work on `stream`, which the host thus waits for.
static hip_result_t copy(const char *call, void *to, const void *from, size_t bytes, int kind,
                         stream_t *stream) {
  ++host_waits;
  bool to_device = kind == HIP_HOST_TO_DEVICE;
  const void *address = to_device ? to : from;
  order_stream_t *order = NULL;
  HIP_TRY(stream_prepare(stream, &order, &finding));
  HIP_TRY(check_memory(order_wait(order)));
  char race[ORDER_MESSAGE_BYTES];
  if (!to_device && kind != HIP_DEVICE_TO_HOST)
    finding_report(&finding, "unknown kind of copy %d", kind);
  else if (bytes > 0 && !address_space_find(&device.memory, (uintptr_t)address, bytes, to_device))
    address_space_report(&device.memory, (uintptr_t)address, bytes, &finding);
  else if (!order_check_copy(call, address, bytes, to_device, race))
    finding_report(&finding, "%s", race);
  else if (bytes > 0)
    memmove(to, from, bytes);
  return finding_exists(&finding) ? HIP_INVALID_VALUE : HIP_SUCCESS;
}

hip_result_t hipMemcpy(void *to, const void *from, size_t bytes, int kind) {
  enter();
  LEAVE_IF_FAILED(capture_check_none(__func__, HIP_CAPTURE_IMPLICIT, &finding));
  return leave(copy(__func__, to, from, bytes, kind, NULL));
}

hip_result_t hipMemcpyWithStream(void *to, const void *from, size_t bytes, int kind, void *stream) {
  enter();
  LEAVE_IF_FAILED(stream_check(stream, &finding));
  if (!stream_is_captured(stream)) return leave(copy(__func__, to, from, bytes, kind, stream));
  finding_report(&finding, "the simulator's graphs hold no copies");
  return leave(HIP_INVALID_VALUE);
}

hip_result_t hipMemsetAsync(void *to, int value, size_t bytes, void *stream) {
  enter();
  LEAVE_IF_FAILED(stream_check(stream, &finding));
  order_stream_t *order = NULL;
  LEAVE_IF_FAILED(stream_prepare(stream, &order, &finding));
  char race[ORDER_MESSAGE_BYTES];
  if (stream_is_captured(stream))
    finding_report(&finding, "the simulator's graphs hold only launches");
  else if (!address_space_find(&device.memory, (uintptr_t)to, bytes, true))
    address_space_report(&device.memory, (uintptr_t)to, bytes, &finding);
  else if (!order_submit_fill(order, __func__, to, bytes, race))
    finding_report(&finding, "%s", race);
  else
    memset(to, value, bytes);
  return leave(HIP_INVALID_VALUE);
}

// Streams.

hip_result_t hipStreamCreateWithFlags(void **stream, unsigned flags) {
  if (flags > HIP_STREAM_NON_BLOCKING) return require(false, HIP_INVALID_VALUE, "unknown flags");
  return LOCKED(stream_create(flags != HIP_STREAM_NON_BLOCKING, (stream_t **)stream, &finding));
}

hip_result_t hipStreamSynchronize(void *stream) {
  ++host_waits;
  return LOCKED(stream_synchronize(stream, &finding));
}

hip_result_t hipStreamDestroy(void *stream) { return LOCKED(stream_destroy(stream, &finding)); }

hip_result_t hipStreamBeginCapture(void *stream, int mode) {
  return LOCKED(capture_begin(stream, mode, &finding));
}

hip_result_t hipStreamEndCapture(void *stream, void **graph) {
  return LOCKED(capture_end(stream, (graph_t **)graph, &finding));
}

hip_result_t hipStreamGetCaptureInfo(void *stream, int *status, unsigned long long *id) {
  enter();
  LEAVE_IF_FAILED(stream_check(stream, &finding));
  *status =
      stream_is_captured(stream) ? ((const stream_t *)stream)->capture->status : HIP_CAPTURE_NONE;
  if (id && *status == HIP_CAPTURE_ACTIVE) *id = ((const stream_t *)stream)->capture->id;
  return leave(HIP_SUCCESS);
}

hip_result_t hipStreamIsCapturing(void *stream, int *status) {
  return hipStreamGetCaptureInfo(stream, status, NULL);
}

hip_result_t hipThreadExchangeStreamCaptureMode(int *mode) {
  if (*mode < HIP_CAPTURE_GLOBAL || *mode > HIP_CAPTURE_RELAXED)
    return require(false, HIP_INVALID_VALUE, "unknown capture mode");
  *mode = capture_exchange_mode(*mode);
  return HIP_SUCCESS;
}

// Events.

hip_result_t hipEventCreateWithFlags(void **event, unsigned flags) {
  if (flags != HIP_EVENT_DISABLE_TIMING)
    return require(false, HIP_INVALID_VALUE, "the simulator's events only order streams");
  return LOCKED(event_create((event_t **)event, &finding));
}

hip_result_t hipEventDestroy(void *event) { return LOCKED(event_destroy(event, &finding)); }

hip_result_t hipEventRecord(void *event, void *stream) {
  return LOCKED(event_record(event, stream, &finding));
}

hip_result_t hipStreamWaitEvent(void *stream, void *event, unsigned flags) {
  if (flags != 0) return require(false, HIP_INVALID_VALUE, "flags must be 0");
  return LOCKED(event_await(event, stream, &finding));
}

// Kernels.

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
  return leave(HIP_NO_BINARY_FOR_GPU);  // As from HIP, whatever the cause.
}

hip_result_t hipModuleUnload(void *module) {
  enter();
  code_object_t *object = module;
  if (device.latest && device.latest->decoder.image == object->image) device.latest = NULL;
  graphs_forget(object);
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

// HIP's own limits, which ROCm 6.2 checks before the hardware sees a launch.
static bool check_grid(const uint32_t grid[3]) {
  if (grid[0] <= INT32_MAX && grid[1] <= MAX_GRID_YZ && grid[2] <= MAX_GRID_YZ) return true;
  return finding_report(&finding, "the grid (%u, %u, %u) is larger than (%d, %d, %d)", grid[0],
                        grid[1], grid[2], INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ);
}

// A finding reaches the host at once, which counts as a wait for the launch.
static hip_result_t run(order_stream_t *stream, const dispatch_t *dispatch) {
  footprint_t *footprint = device.memory.footprint = footprint_create();
  HIP_TRY(check_memory(footprint));
  device.latest = dispatch->kernel;
  profile_reset(dispatch->kernel);
  // The host may have changed the rounding mode, or be flushing denormals.
  fenv_t host;
  fegetenv(&host);
  fesetenv(FE_DFL_ENV);
  dispatch_run(dispatch, &device.memory, &finding);
  fesetenv(&host);
  device.memory.footprint = NULL;

  tally_t counters = profile_counters(dispatch->kernel);
  int units = (int)min64(dispatch_workgroups(dispatch), COMPUTE_UNITS);
  order_launch_t launch = {dispatch->kernel->name, footprint, counters.at[0].value, units,
                           COMPUTE_UNITS};
  char race[ORDER_MESSAGE_BYTES];
  if (!order_submit(stream, &launch, race)) finding_report(&finding, "%s", race);
  footprint_destroy(footprint);
  tally_add(&launch.slot, &counters);
  device.counters = tally_latest();
  timeline_add_launch(&launch, CLOCK_MHZ, NULL, NULL);
  if (!finding_exists(&finding)) return HIP_SUCCESS;
  order_wait(stream);
  return HIP_LAUNCH_FAILURE;
}

// Runs a launch, or records it if `stream` is being captured.
static hip_result_t submit(stream_t *stream, const dispatch_t *dispatch) {
  HIP_TRY(stream_check(stream, &finding));
  if (!check_grid(dispatch->grid) || !dispatch_check(dispatch, &finding)) return HIP_INVALID_VALUE;
  int64_t room =
      dispatch->is_cooperative ? (int64_t)dispatch_occupancy(dispatch) * COMPUTE_UNITS : INT64_MAX;
  if (dispatch_workgroups(dispatch) > room) {
    finding_report(&finding, "the device holds %" PRId64 " workgroups of %s at once, not %" PRId64,
                   room, dispatch->kernel->name, dispatch_workgroups(dispatch));
    return HIP_COOPERATIVE_TOO_LARGE;
  }
  if (stream_is_captured(stream) && dispatch->is_cooperative) {
    finding_report(&finding, "ROCm 6 does not capture a cooperative launch");
    return HIP_CAPTURE_UNSUPPORTED;
  }
  if (stream_is_captured(stream)) return capture_launch(stream, dispatch, &finding);
  order_stream_t *order = NULL;
  HIP_TRY(stream_prepare(stream, &order, &finding));
  return run(order, dispatch);
}

hip_result_t hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned lds_bytes, void *stream,
                                   void **parameters, void **extra) {
  enter();
  dispatch_t dispatch = {
      function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, lds_bytes};
  if (!read_extra(parameters ? NULL : extra, &dispatch)) return leave(HIP_INVALID_VALUE);
  return leave(submit(stream, &dispatch));
}

hip_result_t hipModuleLaunchCooperativeKernel(void *function, unsigned grid_x, unsigned grid_y,
                                              unsigned grid_z, unsigned block_x, unsigned block_y,
                                              unsigned block_z, unsigned lds_bytes, void *stream,
                                              void **parameters) {
  if (!parameters) return require(false, HIP_INVALID_VALUE, "the launch has no parameters");
  enter();
  dispatch_t dispatch = {function,
                         {grid_x, grid_y, grid_z},
                         {block_x, block_y, block_z},
                         lds_bytes,
                         .is_cooperative = true};
  void *arguments = startup_pack_arguments(&dispatch, parameters);
  hip_result_t result = arguments ? submit(stream, &dispatch) : check_memory(false);
  free(arguments);
  return leave(result);
}

hip_result_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *workgroups, void *function,
                                                                int threads, size_t lds_bytes) {
  if (threads < 1) return require(false, HIP_INVALID_VALUE, "a workgroup needs threads");
  dispatch_t dispatch = {function, {1, 1, 1}, {threads, 1, 1}, (uint32_t)lds_bytes};
  bool fits = threads <= MAX_WAVES * LANES && lds_bytes <= LDS_BYTES;
  *workgroups = fits ? dispatch_occupancy(&dispatch) : 0;
  return HIP_SUCCESS;
}

// Graphs.

hip_result_t hipGraphInstantiateWithFlags(void **executable, void *graph,
                                          unsigned long long flags) {
  (void)flags;  // They concern nodes that allocate.
  return LOCKED(graph_instantiate(graph, (graph_t **)executable, &finding));
}

hip_result_t hipGraphInstantiate(void **executable, void *graph, void **bad_node, char *log,
                                 size_t log_bytes) {
  if (bad_node) *bad_node = NULL;
  if (log && log_bytes) *log = '\0';
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hip_result_t hipGraphLaunch(void *executable, void *stream) {
  enter();
  LEAVE_IF_FAILED(stream_check(stream, &finding));
  if (stream_is_captured(stream)) return leave(capture_graph(stream, executable, &finding));
  order_stream_t *order = NULL;
  LEAVE_IF_FAILED(stream_prepare(stream, &order, &finding));
  td_sim_bracket(true);
  hip_result_t result = graph_replay(executable, order, run, &finding);
  td_sim_bracket(false);
  return leave(result);
}

hip_result_t hipGraphDestroy(void *graph) { return LOCKED(graph_destroy(graph, false, &finding)); }

hip_result_t hipGraphExecDestroy(void *executable) {
  return LOCKED(graph_destroy(executable, true, &finding));
}

// The simulator's own functions.

// Visitors get a copy and run without the lock, because Python's garbage collector may unload a
// kernel during one, which takes the lock.
void td_sim_visit_counters(td_counter_visitor_t visit, void *user) {
  enter();
  tally_t counters = device.counters;
  leave(HIP_SUCCESS);
  for (int i = 0; i < TALLY_COUNTERS && counters.at[i].name; ++i)
    visit(user, counters.at[i].name, counters.at[i].value);
  visit(user, "host_waits", host_waits);
}

void td_sim_visit_instructions(hip_instruction_visitor_t visit, void *user) {
  enter();
  profile_row_t *rows = device.latest ? profile_rows(device.latest) : NULL;
  leave(HIP_SUCCESS);
  for (const profile_row_t *row = rows; row && row->executions > 0; ++row)
    visit(user, row->address, row->text, row->executions, row->cycles, row->conflict_cycles);
  free(rows);
}
