// Uses a stored bundle on the gfx942 simulator, which every host can run.
//
//   stored-bundle-test DIRECTORY [fill]
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/kernels.h>

static td_error_t error;
static td_device_t *device;
static td_library_t *library;

static void require(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

static void *upload(const void *values, size_t bytes) {
  void *address = NULL;
  require(td_memory_allocate(device, bytes, &address, &error));
  require(td_memory_write(device, address, values, bytes, &error));
  return address;
}

static void transpose(void) {
  enum { ROWS = 2, COLUMNS = 3 };
  float values[ROWS * COLUMNS] = {1, 2, 3, 4, 5, 6};
  td_tensor_t from = {.dtype = TD_DTYPE_F32, .rank = 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
  td_tensor_t to = {.dtype = TD_DTYPE_F32, .rank = 2, {ROWS, COLUMNS}, {1, ROWS}};
  from.data = upload(values, sizeof values);
  to.data = upload(values, sizeof values);
  require(td_convert(library, NULL, &from, &to, &error));
  require(td_memory_read(device, to.data, values, sizeof values, &error));
  for (int i = 0; i < ROWS * COLUMNS; ++i) printf("%g\n", values[i]);
  td_memory_free(device, from.data);
  td_memory_free(device, to.data);
}

enum { KEYS = 17, SIZE = 16 };

static td_tensor_t tokens(float rows[KEYS][SIZE], int64_t count) {
  return td_dense_tensor(upload(rows, sizeof(float[KEYS][SIZE])), TD_DTYPE_F32, TD_LAYOUT_STRIDED,
                         4, (int64_t[]){1, 1, count, SIZE}, NULL);
}

// Queries of zero get the mean of the values 0, 1, ... that they see. This prints the last one's.
static void attend(int64_t queries) {
  float zeros[KEYS][SIZE] = {0}, rows[KEYS][SIZE] = {0};
  for (int key = 0; key < KEYS; ++key) rows[key][0] = (float)key;
  td_attention_t a = {sizeof a,           tokens(zeros, queries), tokens(zeros, KEYS),
                      tokens(rows, KEYS), tokens(zeros, queries), .bottom_right = true,
                      .causal = true};
  require(td_attention(library, NULL, &a, &error));
  require(td_memory_read(device, a.out.data, rows, sizeof rows, &error));
  printf("%.3g\n", rows[queries - 1][0]);
  void *addresses[] = {a.q.data, a.k.data, a.v.data, a.out.data};
  for (int i = 0; i < 4; ++i) td_memory_free(device, addresses[i]);
}

int main(int argc, char **argv) {
  if (argc < 2) return EXIT_FAILURE;
  td_device_options_t simulator = {.size = sizeof simulator, .target = "gfx942", .simulate = true};
  td_library_options_t options = {.size = sizeof options, .bundle = argv[1]};
  if (argc > 2) options.compiler = td_kernel_compiler();
  require(td_device_open(&simulator, &device, &error));
  require(td_library_open(device, &options, &library, &error));
  transpose();
  attend(KEYS);  // Prefill.
  attend(1);     // Decode.
  td_library_close(library);
  require(td_device_close(device, &error));
}
