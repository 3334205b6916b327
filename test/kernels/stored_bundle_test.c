// Transposes a matrix on the gfx942 simulator, which every host can run, with a stored bundle.
//
//   stored-bundle-test DIRECTORY [fill]
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/kernels.h>

enum { ROWS = 2, COLUMNS = 3 };

static td_error_t error;

static void require(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  if (argc < 2) return EXIT_FAILURE;
  td_device_options_t simulator = {.size = sizeof simulator, .target = "gfx942", .simulate = true};
  td_library_options_t options = {.size = sizeof options, .bundle = argv[1]};
  if (argc > 2) options.compiler = td_kernel_compiler();
  td_device_t *device = NULL;
  td_library_t *library = NULL;
  require(td_device_open(&simulator, &device, &error));
  require(td_library_open(device, &options, &library, &error));

  float values[ROWS * COLUMNS] = {1, 2, 3, 4, 5, 6};
  td_tensor_t from = {.dtype = TD_DTYPE_F32, .rank = 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
  td_tensor_t to = {.dtype = TD_DTYPE_F32, .rank = 2, {ROWS, COLUMNS}, {1, ROWS}};
  require(td_memory_allocate(device, sizeof values, &from.data, &error));
  require(td_memory_allocate(device, sizeof values, &to.data, &error));
  require(td_memory_write(device, from.data, values, sizeof values, &error));
  require(td_convert(library, NULL, &from, &to, &error));
  require(td_memory_read(device, to.data, values, sizeof values, &error));
  for (int i = 0; i < ROWS * COLUMNS; ++i) printf("%g\n", values[i]);

  td_memory_free(device, from.data);
  td_memory_free(device, to.data);
  td_library_close(library);
  require(td_device_close(device, &error));
}
