// Paged decode attention from a bundle of kernels that were compiled ahead of time. One source
// gives two programs:
//
//   example-bundle-make DIRECTORY    links the compiler, and fills the bundle by making the call
//   example-bundle-run DIRECTORY     links no compiler and no LLVM
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/kernels.h>

enum { HEADS = 4, SIZE = 64, PAGES = 3, PAGE_SIZE = 16, KEYS = 21 };

static td_error_t error;

static void require(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

#define TENSOR(data, dtype, rank, ...) \
  td_dense_tensor(data, dtype, TD_LAYOUT_STRIDED, rank, (int64_t[]){__VA_ARGS__}, NULL)

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s DIRECTORY\n", argv[0]);
    return 2;
  }
  td_library_options_t options = {.size = sizeof options, .bundle = argv[1]};
#ifdef WITH_COMPILER
  options.compiler = td_kernel_compiler();
#endif
  td_device_t *cpu = NULL;
  td_library_t *library = NULL;
  require(td_device_open(NULL, &cpu, &error));
  require(td_library_open(cpu, &options, &library, &error));

  // With a query of zeros, the result is the mean of the values 0, 1, ..., KEYS - 1.
  static float q[HEADS][SIZE], out[HEADS][SIZE];
  static float k[PAGES][PAGE_SIZE][SIZE], v[PAGES][PAGE_SIZE][SIZE];
  int32_t pages[] = {2, 0};
  int32_t length = KEYS;
  for (int key = 0; key < KEYS; ++key) v[pages[key / PAGE_SIZE]][key % PAGE_SIZE][0] = (float)key;
  td_attention_t attention = {
      .size = sizeof attention,
      .q = TENSOR(q, TD_DTYPE_F32, 4, 1, HEADS, 1, SIZE),
      .k = TENSOR(k, TD_DTYPE_F32, 4, PAGES, 1, PAGE_SIZE, SIZE),
      .v = TENSOR(v, TD_DTYPE_F32, 4, PAGES, 1, PAGE_SIZE, SIZE),
      .out = TENSOR(out, TD_DTYPE_F32, 4, 1, HEADS, 1, SIZE),
      .page_table = TENSOR(pages, TD_DTYPE_I32, 2, 1, 2),
      .key_lengths = TENSOR(&length, TD_DTYPE_I32, 1, 1),
  };
  require(td_attention(library, NULL, &attention, &error));
  printf("the mean is %g\n", out[HEADS - 1][0]);

  td_library_close(library);
  require(td_device_close(cpu, &error));
  return fabs(out[HEADS - 1][0] - (0.5 * (KEYS - 1))) < 1e-5 ? 0 : 1;
}
