// Writes a row softmax with the builder, compiles it and runs it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/builder.h>
#include <tdkit/compiler.h>

enum { ROWS = 3, COLUMNS = 1000, BLOCK = 256 };

static td_error_t error;

static void require(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

// y = exp(x - log(sum(exp(x)))), one row a program.
static void softmax(td_builder_t *b) {
  td_value_t x = td_pointer_param(b, "x", TD_DTYPE_F32, 1);
  td_value_t y = td_pointer_param(b, "y", TD_DTYPE_F32, 1);
  td_value_t n = td_scalar_param(b, "n", TD_DTYPE_I32, 1);
  td_value_t start = td_mul(td_cast(td_program_id(b, 0), TD_DTYPE_I64), n);
  td_value_t input = td_describe(td_add(x, start), TD_AXIS(n, 1, BLOCK));
  td_value_t output = td_describe(td_add(y, start), TD_AXIS(n, 1, BLOCK));

  td_value_t peak = td_full(b, TD_DTYPE_F32, -INFINITY);
  td_value_t total = td_full(b, TD_DTYPE_F32, 0);
  TD_FOR(b, i, 0, n, BLOCK, &peak, &total) {
    td_value_t is_real = td_lt(td_add(i, td_range(b, BLOCK)), n);
    td_value_t block = td_select(is_real, td_load(input, i), -INFINITY);
    td_value_t new_peak = td_max(peak, td_max_along(block, 0));
    total = td_mul(total, td_exp(td_sub(peak, new_peak)));
    total = td_add(total, td_sum_along(td_exp(td_sub(block, new_peak)), 0));
    peak = new_peak;
  }
  TD_FOR(b, i, 0, n, BLOCK) {
    td_store(output, td_div(td_exp(td_sub(td_load(input, i), peak)), total), i);
  }
}

static td_kernel_t *compile(td_device_t *device) {
  td_builder_t *b = NULL;
  const char *ir = NULL;
  require(td_builder_create("softmax", &b, &error));
  softmax(b);
  require(td_builder_finish(b, &ir, &error));

  td_compilation_t *compilation = NULL;
  require(td_compile(ir, strlen(ir), NULL, &compilation, &error));
  size_t size = 0;
  const void *artifact = td_compilation_output(compilation, &size);
  td_kernel_t *kernel = NULL;
  require(td_kernel_load(device, artifact, size, &kernel, &error));
  td_compilation_destroy(compilation);
  td_builder_destroy(b);
  return kernel;
}

int main(void) {
  td_device_t *cpu = NULL;
  require(td_device_open(NULL, &cpu, &error));
  td_kernel_t *kernel = compile(cpu);

  // The softmax of log(1), log(2), ... is 1, 2, ... over their sum, whatever is added to the row.
  static float x[ROWS][COLUMNS];
  static float y[ROWS][COLUMNS];
  for (int row = 0; row < ROWS; ++row)
    for (int i = 0; i < COLUMNS; ++i) x[row][i] = logf((float)i + 1) - (10.0F * (float)row);
  td_arg_t args[] = {td_arg_pointer(x, TD_DTYPE_F32), td_arg_pointer(y, TD_DTYPE_F32),
                     td_arg_int(COLUMNS)};
  require(td_kernel_launch(kernel, NULL, (td_grid_t){ROWS, 1, 1}, args, 3, &error));

  int right = 0;
  for (int row = 0; row < ROWS; ++row)
    for (int i = 0; i < COLUMNS; ++i)
      right += fabs((y[row][i] * 0.5 * COLUMNS * (COLUMNS + 1) / (i + 1)) - 1) < 1e-5;
  printf("%d of %d elements are right\n", right, ROWS * COLUMNS);
  td_kernel_destroy(kernel);
  require(td_device_close(cpu, &error));
  return right == ROWS * COLUMNS ? 0 : 1;
}
