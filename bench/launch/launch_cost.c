// Times warm launches, from C, of a kernel that does next to nothing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>

#include "base/clock.h"

static const char source[] =
    "func.func @mark(%out: !td.ptr<f32>, %value: f32) {\n"
    "  %program = td.program_id 0\n"
    "  %place = td.add_ptr %out, %program : !td.ptr<f32>, i32\n"
    "  td.scatter %place, %value : !td.ptr<f32>\n"
    "  return\n"
    "}\n";

enum { ROUNDS = 21, LAUNCHES = 5000, MAX_PROGRAMS = 16 };

static td_error_t error;

static void check(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "launch-cost: %s\n", error.message);
  exit(EXIT_FAILURE);
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const td_kernel_t *kernel, int programs) {
  static float out[MAX_PROGRAMS];
  const td_arg_t args[] = {td_arg_pointer(out, TD_DTYPE_F32), td_arg_float(1)};
  double microseconds[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) {
    int64_t start = clock_now();
    for (int i = 0; i < LAUNCHES; ++i) {
      check(td_kernel_launch(kernel, NULL, (td_grid_t){programs, 1, 1}, args, 2, &error));
    }
    microseconds[round] = (double)(clock_now() - start) / LAUNCHES / 1000;
  }
  qsort(microseconds, ROUNDS, sizeof *microseconds, by_size);
  printf("%2d programs: %.2f us a launch (%.2f to %.2f)\n", programs, microseconds[ROUNDS / 2],
         microseconds[0], microseconds[ROUNDS - 1]);
}

int main(void) {
  td_compilation_t *compilation = NULL;
  td_device_t *device = NULL;
  td_kernel_t *kernel = NULL;
  size_t size = 0;
  check(td_compile(source, strlen(source), NULL, &compilation, &error));
  const void *artifact = td_compilation_output(compilation, &size);
  check(td_device_open(NULL, &device, &error));
  check(td_kernel_load(device, artifact, size, &kernel, &error));

  printf("%d threads; the median and range of %d rounds\n", td_device_concurrency(device), ROUNDS);
  measure(kernel, 1);
  measure(kernel, MAX_PROGRAMS);

  td_kernel_destroy(kernel);
  td_compilation_destroy(compilation);
  check(td_device_close(device, &error));
}
