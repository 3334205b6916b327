// Causal attention from a bundle of compiled kernels, in a program that links no LLVM.
// Built with WITH_COMPILER, the same program fills the bundle:
//
//   make_attention_bundle DIR       on the build machine
//   ahead_of_time_attention DIR     where it is deployed
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/kernels.h>

enum { TOKENS = 100, HEAD_SIZE = 64 };

static td_error_t error;

static void check(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

static td_tensor_t one_head(float rows[TOKENS][HEAD_SIZE]) {
  const int64_t shape[] = {1, 1, TOKENS, HEAD_SIZE};
  return td_dense_tensor(rows, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 4, shape, NULL);
}

int main(int argc, char **argv) {
  td_library_options_t options = {.size = sizeof options, .bundle = argc > 1 ? argv[1] : "bundle"};
#ifdef WITH_COMPILER
  options.compiler = td_kernel_compiler();
#endif
  td_device_t *device = NULL;
  td_library_t *library = NULL;
  check(td_device_open(NULL, &device, &error));
  check(td_library_open(device, &options, &library, &error));

  // With queries of zero, each token gets the mean of the values that it sees.
  static _Alignas(64) float zeros[TOKENS][HEAD_SIZE], v[TOKENS][HEAD_SIZE], out[TOKENS][HEAD_SIZE];
  for (int token = 0; token < TOKENS; ++token) v[token][0] = (float)token;
  td_attention_t attention = {.size = sizeof attention,
                              .q = one_head(zeros),
                              .k = one_head(zeros),
                              .v = one_head(v),
                              .out = one_head(out),
                              .causal = true};
  check(td_attention(library, NULL, &attention, &error));
  printf("the mean of 0 to %d is %.1f\n", TOKENS - 1, out[TOKENS - 1][0]);

  td_library_close(library);
  check(td_device_close(device, &error));
}
