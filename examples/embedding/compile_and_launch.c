// Compiles Triton IR and launches it on the CPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>

// Squares 64 elements a program. The descriptor's bounds clip the last block.
static const char source[] =
    "tt.func public @square(%data: !tt.ptr<f32>, %count: i32) {\n"
    "  %unit = arith.constant 1 : i64\n"
    "  %block = arith.constant 64 : i32\n"
    "  %program = tt.get_program_id x : i32\n"
    "  %start = arith.muli %program, %block : i32\n"
    "  %all = tt.make_tensor_descriptor %data, [%count], [%unit] : <f32>, <64xf32>\n"
    "  %x = tt.descriptor_load %all[%start] : !tt.tensordesc<64xf32> -> tensor<64xf32>\n"
    "  %y = arith.mulf %x, %x : tensor<64xf32>\n"
    "  tt.descriptor_store %all[%start], %y : !tt.tensordesc<64xf32>, tensor<64xf32>\n"
    "  tt.return\n"
    "}\n";

enum { COUNT = 100, BLOCK = 64 };

static td_error_t error;

static void check(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

int main(void) {
  td_compilation_t *compilation = NULL;
  check(td_compile(source, strlen(source), NULL, &compilation, &error));
  size_t size = 0;
  const void *artifact = td_compilation_output(compilation, &size);

  td_device_t *device = NULL;
  td_kernel_t *kernel = NULL;
  check(td_device_open(NULL, &device, &error));
  check(td_kernel_load(device, artifact, size, &kernel, &error));
  td_compilation_destroy(compilation);

  float data[COUNT];
  for (int i = 0; i < COUNT; ++i) data[i] = (float)i;
  td_arg_t args[] = {td_arg_pointer(data, TD_DTYPE_F32), td_arg_int(COUNT)};
  td_grid_t grid = {(COUNT + BLOCK - 1) / BLOCK, 1, 1};
  check(td_kernel_launch(kernel, NULL, grid, args, 2, &error));
  printf("%d squared is %g\n", COUNT - 1, data[COUNT - 1]);

  td_kernel_destroy(kernel);
  check(td_device_close(device, &error));
}
