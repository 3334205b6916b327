// The Ascend 910B, through AscendCL or the simulator that stands in for it.
#include "runtime/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "runtime/ascend/acl.h"
#include "runtime/ascend/build.h"
#include "runtime/simulator.h"
#include "runtime/vendor.h"

#define SIMULATOR "libtdkit_ascend_sim.so"

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a type and a parameter list.
#define FIELD(result, name, parameters) result(*name) parameters;
  ACL_FUNCTIONS(FIELD)
  ACL_SIMULATOR_FUNCTIONS(FIELD)
#undef FIELD
  const td_device_options_t *options;
  simulator_t simulator;
  void *context;
  int32_t cube_cores;
  vendor_failure_t failed_release;
  pthread_mutex_t counters_lock;
  acl_counter_t counters[ACL_COUNTERS];
} ascend_t;

typedef struct {
  void *library;
  acl_launch_t launch;
} code_t;

static td_status_t check(const ascend_t *ascend, const char *function, int code,
                         td_error_t *error) {
  if (code == ACL_SUCCESS) return TD_OK;
  const char *detail = ascend->aclGetRecentErrMsg();
  if (ascend->options->simulate && code == ACL_ERROR_RT_AICORE_EXCEPTION) {
    return error_set(error, TD_DEVICE_ERROR, "the Ascend simulator stopped at %s", detail);
  }
  return error_set(
      error, code == ACL_ERROR_RT_MEMORY_ALLOCATION ? TD_OUT_OF_MEMORY : TD_DEVICE_ERROR,
      "%s failed with code %d%s%s", function, code, detail ? ": " : "", detail ? detail : "");
}

#define CALL(ascend, function, error, ...) \
  check(ascend, #function, (ascend)->function(__VA_ARGS__), error)

// AscendCL keeps a current context for each thread, and our callers may be on any thread. So each
// call sets our context (`enter`) and then restores the caller's (`leave`): torch_npu caches each
// thread's device and would not notice a change. This returns NULL if the thread has no context.

// NULL if the thread has none.
static void *current_context(const ascend_t *ascend) {
  void *context = NULL;
  return ascend->aclrtGetCurrentContext(&context) == ACL_SUCCESS ? context : NULL;
}

static td_status_t enter(const ascend_t *ascend, void **out_previous, td_error_t *error) {
  *out_previous = current_context(ascend);
  return CALL(ascend, aclrtSetCurrentContext, error, ascend->context);
}

// Restores `previous`, and returns `status` or else the failure to restore. A thread that had no
// context keeps ours, since AscendCL cannot unset one.
static td_status_t leave(const ascend_t *ascend, void *previous, td_status_t status,
                         td_error_t *error) {
  if (!previous || previous == ascend->context) return status;
  if (status == TD_OK) return CALL(ascend, aclrtSetCurrentContext, error, previous);
  CALL(ascend, aclrtSetCurrentContext, NULL, previous);
  return status;
}

// Makes a CALL between `enter` and `leave`, and returns its status from the enclosing function.
#define RETURN_CALL_IN_CONTEXT(ascend, function, error, ...) \
  void *previous = NULL;                                     \
  RETURN_IF_ERROR(enter(ascend, &previous, error));          \
  return leave(ascend, previous, CALL(ascend, function, error, __VA_ARGS__), error)

// Drops our reference to the device, which leaves the thread with no context, and restores
// `previous`. That fails only if `previous` was our own context, which is gone, so the failure is
// ignored.
static td_status_t detach(const ascend_t *ascend, void *previous, td_error_t *error) {
  td_status_t status = CALL(ascend, aclrtResetDevice, error, ascend->options->ordinal);
  if (previous) CALL(ascend, aclrtSetCurrentContext, NULL, previous);
  return status;
}

static td_status_t open_library(bool simulate, void **out_library, td_error_t *error) {
  if (simulate) return vendor_open_simulator(SIMULATOR, out_library, error);
  char installed[PATH_MAX];
  snprintf(installed, sizeof installed, "%s/lib64/libascendcl.so", ascend_home());
  if (vendor_open((const char *[]){"libascendcl.so", installed, NULL}, out_library, error) ==
      TD_OK) {
    return TD_OK;
  }
  return error_set(error, TD_UNAVAILABLE,
                   "ascend910b needs CANN: %s. Source its set_env.sh, or simulate the device",
                   error ? error->message : "");
}

static td_status_t resolve_functions(ascend_t *ascend, td_error_t *error) {
  void *library = NULL;
  RETURN_IF_ERROR(open_library(ascend->options->simulate, &library, error));
#define RESOLVE(result, name, parameters) \
  RETURN_IF_ERROR(vendor_resolve(library, #name, (void *)&ascend->name, error));
  ACL_FUNCTIONS(RESOLVE)
  if (!ascend->options->simulate) return TD_OK;
  ACL_SIMULATOR_FUNCTIONS(RESOLVE)
#undef RESOLVE
  return simulator_attach(&ascend->simulator, library, ascend->options->trace_path, error);
}

static td_status_t count_cores(ascend_t *ascend, td_error_t *error) {
  // Variants of a chip add a suffix to its name.
  static const struct {
    const char *name;
    int32_t cube_cores;
  } chips[] = {{"Ascend910B1", 24}, {"Ascend910B2", 24}, {"Ascend910B3", 20}, {"Ascend910B4", 20}};
  const char *name = ascend->aclrtGetSocName();
  for (int i = 0; name && i < COUNT_OF(chips); ++i) {
    if (strncmp(name, chips[i].name, strlen(chips[i].name)) != 0) continue;
    ascend->cube_cores = chips[i].cube_cores;
    return TD_OK;
  }
  return error_set(error, TD_UNSUPPORTED, "device %d is an %s, not an Ascend 910B",
                   ascend->options->ordinal, name ? name : "unknown chip");
}

// AscendCL cannot be initialised again after aclFinalize, and the host may be using it too, so it
// stays initialised.
static td_status_t attach(ascend_t *ascend, td_error_t *error) {
  RETURN_IF_ERROR(resolve_functions(ascend, error));
  int32_t ordinal = ascend->options->ordinal;
  int code = ascend->aclInit(NULL);
  if (code == ACL_ERROR_REPEAT_INITIALIZE) code = ACL_SUCCESS;
  void *previous = code == ACL_SUCCESS ? current_context(ascend) : NULL;
  if (check(ascend, "aclInit", code, error) != TD_OK ||
      CALL(ascend, aclrtSetDevice, error, ordinal) != TD_OK) {
    return error_set(error, TD_UNAVAILABLE, "no Ascend device %d: %s", ordinal,
                     error ? error->message : "");
  }
  td_status_t status = CALL(ascend, aclrtGetCurrentContext, error, &ascend->context);
  if (status == TD_OK) status = count_cores(ascend, error);
  if (status == TD_OK) status = leave(ascend, previous, status, error);
  if (status != TD_OK) detach(ascend, previous, NULL);
  return status;
}

static td_status_t open_device(const td_device_options_t *options, void **out_state,
                               td_error_t *error) {
  if (options->trace_path && !options->simulate) {
    return error_set(error, TD_UNSUPPORTED, "only the simulated ascend910b writes a timeline");
  }
  ascend_t *ascend = malloc(sizeof *ascend);
  if (!ascend) return error_out_of_memory(error);
  *ascend = (ascend_t){.options = options, .counters_lock = PTHREAD_MUTEX_INITIALIZER};
  td_status_t status = attach(ascend, error);
  if (status == TD_OK) {
    *out_state = ascend;
  } else {
    simulator_detach(&ascend->simulator, status, error);
    free(ascend);
  }
  return status;
}

static td_status_t close_device(void *state, td_error_t *error) {
  ascend_t *ascend = state;
  td_status_t status = detach(ascend, current_context(ascend), error);
  if (status == TD_OK) status = vendor_report_failure(&ascend->failed_release, error);
  status = simulator_detach(&ascend->simulator, status, error);
  free(ascend);
  return status;
}

static int32_t concurrency(void *state) { return ((ascend_t *)state)->cube_cores; }

static td_status_t allocate(void *state, size_t bytes, void **out_address, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtMalloc, error, out_address, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
}

static void release(ascend_t *ascend, const char *name, int (*call)(void *), void *handle) {
  td_error_t error;
  void *previous = NULL;
  td_status_t status = enter(ascend, &previous, &error);
  if (status == TD_OK)
    status = leave(ascend, previous, check(ascend, name, call(handle), &error), &error);
  vendor_keep_failure(&ascend->failed_release, status, &error);
}
#define RELEASE(ascend, name, handle) release(ascend, #name, ((ascend_t *)(ascend))->name, handle)

static void free_memory(void *state, void *address) { RELEASE(state, aclrtFree, address); }

static td_status_t copy(const ascend_t *ascend, void *to, const void *from, size_t bytes,
                        int direction, td_error_t *error) {
  RETURN_CALL_IN_CONTEXT(ascend, aclrtMemcpy, error, to, bytes, from, bytes, direction);
}

static td_status_t write_memory(void *state, void *address, const void *host, size_t bytes,
                                td_error_t *error) {
  return copy(state, address, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE, error);
}

static td_status_t read_memory(void *state, const void *address, void *host, size_t bytes,
                               td_error_t *error) {
  return copy(state, host, address, bytes, ACL_MEMCPY_DEVICE_TO_HOST, error);
}

static td_status_t create_stream(void *state, void **out_stream, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtCreateStream, error, out_stream);
}

static void destroy_stream(void *state, void *stream) {
  RELEASE(state, aclrtDestroyStream, stream);
}

static td_status_t synchronize(void *state, void *stream, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtSynchronizeStream, error, stream);
}

// Unlike those of aclrtCreateEvent, these events can be recorded again with no reset between.
static td_status_t create_event(void *state, void **out_event, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtCreateEventExWithFlag, error, out_event, ACL_EVENT_SYNC);
}

static void destroy_event(void *state, void *event) { RELEASE(state, aclrtDestroyEvent, event); }

static td_status_t record_event(void *state, void *event, void *stream, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtRecordEvent, error, event, stream);
}

static td_status_t await_event(void *state, void *event, void *stream, td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtStreamWaitEvent, error, stream, event);
}

static td_status_t clear(void *state, void *address, size_t bytes, void *stream,
                         td_error_t *error) {
  const ascend_t *ascend = state;
  RETURN_CALL_IN_CONTEXT(ascend, aclrtMemsetAsync, error, address, bytes, 0, bytes, stream);
}

static td_status_t build(const ascend_t *ascend, const artifact_t *artifact, void **out_library,
                         td_error_t *error) {
  if (!ascend->options->simulate)
    return ascend_build_for_device(artifact->code, out_library, error);
  char simulator[PATH_MAX];
  RETURN_IF_ERROR(vendor_installed_path(SIMULATOR, simulator, error));
  char *source = ascend->ascend_sim_host_source(artifact->code, artifact->entry);
  if (!source) return error_out_of_memory(error);
  td_status_t status = ascend_build_for_simulator(source, simulator, out_library, error);
  free(source);
  return status;
}

static void unload(void *state, void *loaded) {
  code_t *code = loaded;
  if (code->library) {
    void *previous = NULL;
    enter(state, &previous, NULL);  // The library's destructors unregister its kernel.
    dlclose(code->library);
    leave(state, previous, TD_OK, NULL);
  }
  free(code);
}

static td_status_t load(void *state, const artifact_t *artifact, void **out_code,
                        td_error_t *error) {
  code_t *code = calloc(1, sizeof *code);
  if (!code) return error_out_of_memory(error);
  void *previous = NULL;
  td_status_t status = enter(state, &previous, error);
  if (status == TD_OK) status = build(state, artifact, &code->library, error);
  status = leave(state, previous, status, error);
  if (status == TD_OK) {
    status = vendor_resolve(code->library, ACL_LAUNCH_SYMBOL, (void *)&code->launch, error);
  }
  if (status == TD_OK) {
    *out_code = code;
  } else {
    unload(state, code);
  }
  return status;
}

// A block is sure of only one program at a time: without a cube to serve, it may be started with
// one vector core or with two.
static td_status_t resident_programs(void *state, const artifact_t *artifact, void *code,
                                     int64_t *out_programs, td_error_t *error) {
  (void)artifact, (void)code, (void)error;
  *out_programs = concurrency(state);
  return TD_OK;
}

static int64_t program_count(const int32_t grid[3]) { return (int64_t)grid[0] * grid[1] * grid[2]; }

// The kernel loops over its programs, so more blocks than cores would only cost workspace.
static uint64_t most_blocks(void *state, const artifact_t *artifact, const int32_t grid[3]) {
  (void)artifact;
  return min64(concurrency(state), program_count(grid));
}

static uint32_t block_count(void *state, const device_launch_t *launch) {
  int64_t per_block = max64(1, artifact_setting(launch->artifact, "programs_per_block", 1));
  if (launch->together) per_block = 1;
  return (uint32_t)min64(concurrency(state), (program_count(launch->grid) - 1) / per_block + 1);
}

static void *address_in(td_abi_slot_t slot) { return (void *)(uintptr_t)slot; }

static td_status_t launch_kernel(void *state, const device_launch_t *launch, td_error_t *error) {
  ascend_t *ascend = state;
  if (launch->together && program_count(launch->grid) > ascend->cube_cores) {
    return error_set(error, TD_UNSUPPORTED, "only %d programs of kernel '%s' can run at once",
                     ascend->cube_cores, launch->artifact->entry);
  }
  void *previous = NULL;
  RETURN_IF_ERROR(enter(ascend, &previous, error));
  const code_t *code = launch->code;
  const td_abi_slot_t *hidden = launch->slots + launch->slot_count;
  int result = code->launch(block_count(state, launch), launch->stream, address_in(hidden[1]),
                            address_in(hidden[0]), launch->grid, launch->slots);
  RETURN_IF_ERROR(leave(ascend, previous, check(ascend, "rtGetC2cCtrlAddr", result, error), error));
  if (ascend->options->simulate) {
    pthread_mutex_lock(&ascend->counters_lock);
    ascend->ascend_sim_counters(ascend->counters);
    pthread_mutex_unlock(&ascend->counters_lock);
  }
  return TD_OK;
}

static void visit_counters(void *state, td_counter_visitor_t visit, void *user) {
  ascend_t *ascend = state;
  acl_counter_t counters[ACL_COUNTERS];
  pthread_mutex_lock(&ascend->counters_lock);
  memcpy(counters, ascend->counters, sizeof counters);
  pthread_mutex_unlock(&ascend->counters_lock);
  for (int i = 0; i < ACL_COUNTERS && counters[i].name; ++i) {
    visit(user, counters[i].name, counters[i].value);
  }
  visit(user, "host_waits", ascend->ascend_sim_host_waits());
}

static void bracket_counters(void *state, bool begins) {
  simulator_bracket(&((const ascend_t *)state)->simulator, begins);
}

const device_ops_t ascend_device = {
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
    .load = load,
    .unload = unload,
    .launch = launch_kernel,
    .resident_programs = resident_programs,
    .workspace_copies = most_blocks,
    .visit_counters = visit_counters,
    .bracket_counters = bracket_counters,
};
