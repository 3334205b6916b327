// Queued launches and device memory, on the simulated gfx942.
#include <stdio.h>

#include "test/unit/runtime/fixture.h"

enum { COUNT = 20 };

// The stored kernel computes out = 2 * in + bias.
static td_kernel_t *load_stored_kernel(td_device_t *device) {
  static char bytes[1 << 16];
  FILE *file = fopen(STORED_GFX942_PATH, "rb");
  CHECK(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  CHECK(!fclose(file));
  td_kernel_t *kernel = NULL;
  CHECK_OK(td_kernel_load(device, bytes, size, &kernel, &error));
  return kernel;
}

static td_status_t queue(const td_kernel_t *kernel, td_stream_t *stream, void *data, int count) {
  const td_descriptor_t in = {data, 1, false, {count}, {1}};
  const td_arg_t args[] = {td_arg_descriptor(&in, TD_DTYPE_F32), td_arg_pointer(data, TD_DTYPE_F32),
                           td_arg_int(count), td_arg_float(1)};
  return td_kernel_launch(kernel, stream, (td_grid_t){2, 1, 1}, args, COUNT_OF(args), &error);
}

TEST(launches_on_a_stream_run_in_order_and_report_faults) {
  td_device_t *device = NULL;
  td_stream_t *stream = NULL;
  void *data = NULL;
  float values[COUNT] = {0};
  td_device_options_t options = {sizeof options, "gfx942", .simulate = true};
  CHECK_OK(td_device_open(&options, &device, &error));
  CHECK_OK(td_stream_create(device, &stream, &error));
  CHECK_OK(td_memory_allocate(device, sizeof values, &data, &error));
  CHECK_OK(td_memory_write(device, data, values, sizeof values, &error));
  td_kernel_t *kernel = load_stored_kernel(device);

  for (int i = 0; i < 3; ++i) CHECK_OK(queue(kernel, stream, data, COUNT - i));
  CHECK_OK(td_stream_synchronize(stream, &error));
  CHECK_OK(td_memory_read(device, data, values, sizeof values, &error));
  CHECK(values[COUNT - 3] == 7 && values[COUNT - 2] == 3 && values[COUNT - 1] == 1);

  td_status_t overrun = queue(kernel, stream, data, COUNT + 1);
  CHECK((overrun == TD_OK ? td_stream_synchronize(stream, &error) : overrun) == TD_DEVICE_ERROR);

  td_kernel_destroy(kernel);
  td_memory_free(device, data);
  td_stream_destroy(stream);
  CHECK_OK(td_device_close(device, &error));
}
