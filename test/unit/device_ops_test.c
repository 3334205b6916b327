// Usage: device-ops-test TARGET
// Calls the ops of runtime/device.h that have no public function of their own, on a simulator.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>

#include "runtime/handles.h"

static const char count_source[] =
    "func.func @count(%total: !td.ptr<i32>) {\n"
    "  %one = arith.constant 1 : i32\n"
    "  %old = td.atomic add relaxed %total, %one : !td.ptr<i32>\n"
    "  return\n"
    "}\n";

// Twice, each program adds 1 and then spins until all have. None can end before the last starts.
static const char meet_source[] =
    "func.func @meet(%total: !td.ptr<i32>) {\n"
    "  %zero = arith.constant 0 : i32\n"
    "  %one = arith.constant 1 : i32\n"
    "  %three = arith.constant 3 : i32\n"
    "  %programs = td.num_programs 0\n"
    "  scf.for %round = %one to %three step %one : i32 {\n"
    "    %goal = arith.muli %round, %programs : i32\n"
    "    %old = td.atomic add acq_rel %total, %one : !td.ptr<i32>\n"
    "    scf.while : () -> () {\n"
    "      %seen = td.atomic add acquire %total, %zero : !td.ptr<i32>\n"
    "      %waits = arith.cmpi slt, %seen, %goal : i32\n"
    "      scf.condition(%waits)\n"
    "    } do {\n"
    "      scf.yield\n"
    "    }\n"
    "  }\n"
    "  return\n"
    "}\n";

static td_error_t error;
static td_device_t *device;
static void *total;  // An int32_t on the device.

static void require(bool holds, const char *what) {
  if (holds) return;
  (void)fprintf(stderr, "failed: %s (%s)\n", what, error.message);
  exit(EXIT_FAILURE);
}
#define REQUIRE_OK(call) require((call) == TD_OK, #call)
#define OP(name, ...) device->ops->name(device->state, __VA_ARGS__)

static td_kernel_t *load(const char *source) {
  td_compile_options_t options = {.size = sizeof options, .target = td_device_target(device)};
  td_compilation_t *compilation = NULL;
  REQUIRE_OK(td_compile(source, strlen(source), &options, &compilation, &error));
  size_t size = 0;
  const void *artifact = td_compilation_output(compilation, &size);
  td_kernel_t *kernel = NULL;
  REQUIRE_OK(td_kernel_load(device, artifact, size, &kernel, &error));
  td_compilation_destroy(compilation);
  return kernel;
}

static td_status_t queue(const td_kernel_t *kernel, void *stream, int64_t programs, bool together) {
  td_abi_slot_t slots[3] = {(uintptr_t)total};
  device_launch_t launch = {.artifact = kernel->artifact,
                            .code = kernel->code,
                            .stream = stream,
                            .grid = {(int32_t)programs, 1, 1},
                            .slots = slots,
                            .slot_count = 1,
                            .together = together};
  return OP(launch, &launch, &error);
}

// Returns the total, and clears it.
static int32_t collect(void *stream) {
  int32_t value = 0, zero = 0;
  REQUIRE_OK(OP(synchronize, stream, &error));
  REQUIRE_OK(td_memory_read(device, total, &value, sizeof value, &error));
  REQUIRE_OK(td_memory_write(device, total, &zero, sizeof zero, &error));
  return value;
}

static void count_on_two_streams(const td_kernel_t *count, void *streams[2], void *event) {
  REQUIRE_OK(queue(count, streams[0], 1, false));
  if (event) REQUIRE_OK(OP(record_event, event, streams[0], &error));
  if (event) REQUIRE_OK(OP(await_event, event, streams[1], &error));
  td_status_t status = queue(count, streams[1], 1, false);
  if (status == TD_OK) status = OP(synchronize, streams[1], &error);
  printf("with %s event: %s\n", event ? "an" : "no", status == TD_OK ? "ok" : error.message);
  require(collect(streams[0]) == 2, "both have counted");
}

static void fill_the_device(const td_kernel_t *count, void *stream) {
  int64_t programs = 0;
  REQUIRE_OK(OP(resident_programs, count->artifact, count->code, &programs, &error));
  REQUIRE_OK(queue(count, stream, programs, true));
  printf("%d programs fit\n", collect(stream));
  require(queue(count, stream, programs + 1, true) == TD_UNSUPPORTED, "one more is refused");
  printf("one more: %s\n", error.message);
  require(collect(stream) == 0, "a refused launch runs nothing");
}

static void meet_at_a_barrier(void *stream) {
  td_kernel_t *meet = load(meet_source);
  REQUIRE_OK(queue(meet, stream, td_device_concurrency(device), true));
  printf("%g programs met twice\n", collect(stream) / 2.0);
  td_kernel_destroy(meet);
}

static void start_together_in_a_capture(const td_kernel_t *count, void *stream) {
  void *hip = dlopen("libtdkit_sim_gfx942.so", RTLD_NOW | RTLD_NOLOAD), *graph = NULL;
  int (*begin)(void *, int) = dlsym(hip, "hipStreamBeginCapture");
  int (*end)(void *, void **) = dlsym(hip, "hipStreamEndCapture");
  require(hip && begin(stream, 0) == 0, "the capture begins");
  require(queue(count, stream, 1, true) == TD_UNSUPPORTED, "the launch is refused");
  printf("in a capture: %s\n", error.message);
  require(end(stream, &graph) == 0, "the capture is still valid");
}

int main(int argc, char **argv) {
  require(argc == 2, "one argument names the target");
  td_device_options_t options = {.size = sizeof options, .target = argv[1], .simulate = true};
  REQUIRE_OK(td_device_open(&options, &device, &error));
  REQUIRE_OK(td_memory_allocate(device, sizeof(int32_t), &total, &error));
  void *streams[2], *event = NULL;
  for (int i = 0; i < 2; ++i) REQUIRE_OK(OP(create_stream, &streams[i], &error));
  REQUIRE_OK(OP(create_event, &event, &error));
  td_kernel_t *count = load(count_source);
  collect(streams[0]);

  count_on_two_streams(count, streams, NULL);
  count_on_two_streams(count, streams, event);
  fill_the_device(count, streams[0]);
  if (strcmp(argv[1], "gfx942") ==
      0) {  // Ascend's atomics give no old value, and it has no capture.
    meet_at_a_barrier(streams[0]);
    start_together_in_a_capture(count, streams[0]);
  }

  td_kernel_destroy(count);
  OP(destroy_event, event);
  for (int i = 0; i < 2; ++i) OP(destroy_stream, streams[i]);
  td_memory_free(device, total);
  REQUIRE_OK(td_device_close(device, &error));
  return EXIT_SUCCESS;
}
