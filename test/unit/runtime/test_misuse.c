// Mistakes that a host makes in ordinary use get an error, not a crash.
#include "test/unit/runtime/fixture.h"

#define CHECK_NULL(call, name) CHECK_FAILS(call, TD_INVALID_ARGUMENT, name " is NULL")

static const td_grid_t one = {1, 1, 1};

TEST(the_handle_from_a_failed_call_is_refused) {
  char byte = 0;
  void *address = NULL;
  td_stream_t *stream = NULL;
  td_kernel_t *kernel = NULL;
  CHECK_NULL(td_device_set_parallel_for(NULL, NULL, &error), "device");
  CHECK_NULL(td_memory_allocate(NULL, 1, &address, &error), "device");
  CHECK_NULL(td_memory_write(NULL, &byte, &byte, 1, &error), "device");
  CHECK_NULL(td_memory_read(NULL, &byte, &byte, 1, &error), "device");
  CHECK_NULL(td_memory_map(NULL, &byte, 1, &address, &error), "device");
  CHECK_NULL(td_memory_unmap(NULL, &byte, 1, &byte, true, &error), "device");
  CHECK_NULL(td_stream_create(NULL, &stream, &error), "device");
  CHECK_NULL(td_stream_wrap(NULL, NULL, &stream, &error), "device");
  CHECK_NULL(td_kernel_load(NULL, &byte, 1, &kernel, &error), "device");
  CHECK_NULL(td_stream_synchronize(NULL, &error), "stream");
  CHECK_NULL(td_kernel_launch(NULL, NULL, one, NULL, 0, &error), "kernel");

  td_memory_free(NULL, &byte);
  td_device_visit_counters(NULL, NULL, NULL);
  CHECK_NULL(td_stream_allocate(NULL, 1, &(void *){NULL}, &error), "stream");
  td_stream_free(NULL, &byte);
  td_stream_defer_asserts(NULL, true);
  CHECK(td_kernel_stray_access(NULL) == TD_ACCESS_NONE);
  td_device_bracket_counters(NULL, true);
  CHECK(!td_device_target(NULL) && !td_device_concurrency(NULL));
  CHECK(!td_kernel_name(NULL) && !td_kernel_param_count(NULL) && !td_kernel_param(NULL, 0));
  CHECK(!td_kernel_is_checked(NULL));
}

TEST(a_missing_argument_is_named) {
  char byte = 0;
  void *address = NULL;
  td_kernel_t *kernel = NULL;
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  td_device_t *device = probe.device;
  CHECK_NULL(td_device_open(NULL, NULL, &error), "out_device");
  CHECK_NULL(td_memory_allocate(device, 1, NULL, &error), "out_address");
  CHECK_NULL(td_memory_write(device, NULL, &byte, 1, &error), "address");
  CHECK_NULL(td_memory_write(device, &byte, NULL, 1, &error), "host");
  CHECK_NULL(td_memory_read(device, NULL, &byte, 1, &error), "address");
  CHECK_NULL(td_memory_read(device, &byte, NULL, 1, &error), "host");
  CHECK_NULL(td_memory_map(device, NULL, 1, &address, &error), "host");
  CHECK_NULL(td_memory_map(device, &byte, 1, NULL, &error), "out_address");
  CHECK_NULL(td_stream_create(device, NULL, &error), "out_stream");
  CHECK_NULL(td_stream_wrap(device, NULL, NULL, &error), "out_stream");
  CHECK_NULL(td_kernel_load(device, NULL, 100, &kernel, &error), "artifact");
  CHECK_NULL(td_kernel_load(device, &byte, 1, NULL, &error), "out_kernel");
  CHECK_NULL(td_kernel_launch(probe.kernel, NULL, one, NULL, 2, &error), "args");
  probe_close(probe);
}

TEST(a_timeline_that_would_not_be_written_is_refused) {
  td_device_t *device = NULL;
  td_device_options_t options = {sizeof options, "gfx942", .trace_path = "t"};
  CHECK_FAILS(td_device_open(&options, &device, &error), TD_UNSUPPORTED, "only the simulated");
}

TEST(a_stream_may_outlive_its_device) {
  td_device_t *device = NULL;
  td_stream_t *stream = NULL;
  CHECK_OK(td_device_open(NULL, &device, &error));
  CHECK_OK(td_stream_create(device, &stream, &error));
  CHECK_OK(td_device_close(device, &error));
  CHECK_FAILS(td_stream_synchronize(stream, &error), TD_INVALID_ARGUMENT, "device is closed");
  td_stream_destroy(stream);
}

TEST(a_kernel_may_outlive_its_device) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  CHECK_OK(td_device_close(probe.device, &error));
  CHECK_FAILS(td_kernel_launch(probe.kernel, NULL, one, NULL, 0, &error), TD_INVALID_ARGUMENT,
              "device is closed");
  CHECK(td_kernel_param_count(probe.kernel) == 2);
  td_kernel_destroy(probe.kernel);
}
