// Every public struct with a `size`, as callers built against an older or a newer header pass it.
// A caller of tomorrow's library is played by one whose struct ends before today's last fields.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>
#include <tdkit/graph.h>
#include <tdkit/kernels.h>

static td_error_t error;
static td_device_t *cpu;
static td_library_t *library;

static void check(bool holds, const char *text, int line) {
  if (holds) return;
  printf("line %d failed: %s\nthe latest error: %s\n", line, text, error.message);
  exit(EXIT_FAILURE);
}
#define CHECK(condition) check(condition, #condition, __LINE__)

typedef td_status_t (*call_t)(const void *sized);

// Passes the fields that lie before `end`. What follows them would be refused, or crash, if read.
static td_status_t call_with_size(call_t call, const void *fields, size_t end, size_t size) {
  size_t memory[512];
  memset(memory, 0xfe, sizeof memory);
  memcpy(memory, fields, end);
  memory[0] = size;
  return call(memory);
}

static void check_sizes(const char *type, call_t call, const void *fields, size_t older,
                        size_t size) {
  printf("%s\n", type);
  CHECK(call_with_size(call, fields, size, size) == TD_OK);
  bool has_one_field = older == sizeof(size_t);
  CHECK(has_one_field || call_with_size(call, fields, older, older) == TD_OK);
  CHECK(call_with_size(call, fields, size, size + 8) == TD_UNSUPPORTED);
  CHECK(strstr(error.message, type) && strstr(error.message, "newer tdkit"));
  size_t mistakes[] = {0, sizeof(void *), size - 1};
  for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; ++i) {
    CHECK(call_with_size(call, fields, size, mistakes[i]) == TD_INVALID_ARGUMENT);
    CHECK(strstr(error.message, type));
  }
}
#define CHECK_SIZES(type, call, first_new_field, ...) \
  check_sizes(#type, call, &(type){__VA_ARGS__}, offsetof(type, first_new_field), sizeof(type))

static td_status_t open_device(const void *options) {
  td_device_t *device = NULL;
  td_status_t status = td_device_open(options, &device, &error);
  td_device_close(device, NULL);
  return status;
}

static td_status_t create_graph(const void *options) {
  td_graph_t *graph = NULL;
  td_status_t status = td_graph_create(cpu, options, &graph, &error);
  td_graph_destroy(graph);
  return status;
}

static td_status_t add_task(const void *options) {
  static const char ir[] = "func.func @empty() { return }";
  td_compilation_t *compilation = NULL;
  td_kernel_t *kernel = NULL;
  td_graph_t *graph = NULL;
  size_t size = 0;
  CHECK(td_compile(ir, strlen(ir), NULL, &compilation, &error) == TD_OK);
  const void *artifact = td_compilation_output(compilation, &size);
  CHECK(td_kernel_load(cpu, artifact, size, &kernel, &error) == TD_OK);
  CHECK(td_graph_create(cpu, NULL, &graph, &error) == TD_OK);
  td_status_t status = td_graph_add(graph, kernel, (td_grid_t){1, 1, 1}, NULL, 0, options, &error);
  td_graph_destroy(graph);
  td_kernel_destroy(kernel);
  td_compilation_destroy(compilation);
  return status;
}

static td_status_t compile(const void *options) {
  static const char ir[] = "func.func @empty() { return }";
  td_compilation_t *compilation = NULL;
  td_status_t status = td_compile(ir, strlen(ir), options, &compilation, &error);
  td_compilation_destroy(compilation);
  return status;
}

static td_status_t open_library(const void *options) {
  td_library_t *opened = NULL;
  td_status_t status = td_library_open(cpu, options, &opened, &error);
  td_library_close(opened);
  return status;
}

enum { SIDE = 16, THREADS = 3 };
static float ones[SIDE * SIDE], results[5][SIDE * SIDE];

// A square of `data` with leading axes of size 1, and likewise a row.
static td_tensor_t square(float *data, int rank) {
  static const int64_t shape[] = {1, 1, 1, SIDE, SIDE};
  return td_dense_tensor(data, TD_DTYPE_F32, TD_LAYOUT_STRIDED, rank, shape + 5 - rank, NULL);
}

static td_tensor_t row(float *data, int rank) {
  static const int64_t shape[] = {1, 1, 1, SIDE};
  return td_dense_tensor(data, TD_DTYPE_F32, TD_LAYOUT_STRIDED, rank, shape + 4 - rank, NULL);
}

static td_status_t expect(float *result, float value, td_status_t status) {
  CHECK(status != TD_OK || *result == value);
  *result = -1;
  return status;
}

static td_status_t attend(const void *attention) {
  return expect(results[0], 1, td_attention(library, NULL, attention, &error));
}

static td_status_t differentiate(const void *gradients) {
  td_tensor_t x = square(ones, 4);
  td_attention_t a = {sizeof a, x, x, x, square(results[0], 4), row(results[1], 3)};
  CHECK(td_attention(library, NULL, &a, &error) == TD_OK);
  return td_attention_backward(library, NULL, &a, gradients, &error);
}

static td_status_t merge(const void *parts) {
  return expect(results[0], 1, td_attention_merge(library, NULL, parts, &error));
}

static td_status_t multiply(const void *gemm) {
  return expect(results[0], SIDE, td_gemm(library, NULL, gemm, &error));
}

static int32_t count_threads(void *user) { return user ? 1 : THREADS; }

static td_status_t lend_threads(const void *parallel_for) {
  td_status_t status = td_device_set_parallel_for(cpu, parallel_for, &error);
  CHECK(status != TD_OK || td_device_concurrency(cpu) == THREADS);
  CHECK(td_device_set_parallel_for(cpu, NULL, &error) == TD_OK);
  return status;
}

int main(void) {
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  CHECK(td_device_open(NULL, &cpu, &error) == TD_OK);
  CHECK(td_library_open(cpu, &options, &library, &error) == TD_OK);
  for (int i = 0; i < SIDE * SIDE; ++i) ones[i] = 1;
  td_tensor_t x = square(ones, 4), out = square(results[0], 4);

  CHECK_SIZES(td_device_options_t, open_device, ordinal, .target = "cpu");
  CHECK_SIZES(td_device_options_t, open_device, should_stop, .target = "cpu");
  CHECK_SIZES(td_graph_options_t, create_graph, ring_bytes, .ring_bytes = 64);
  CHECK_SIZES(td_task_options_t, add_task, together, .label = "task");
  CHECK_SIZES(td_parallel_for_t, lend_threads, run, .thread_count = count_threads);
  CHECK_SIZES(td_compile_options_t, compile, optimization, .target = "cpu");
  CHECK_SIZES(td_library_options_t, open_library, bundle, .compiler = td_kernel_compiler());
  CHECK_SIZES(td_attention_t, attend, lse, .q = x, .k = x, .v = x, .out = out);
  CHECK_SIZES(td_attention_t, attend, score_rule, .q = x, .k = x, .v = x, .out = out);
  CHECK_SIZES(td_gradients_t, differentiate, d_bias, .d_out = x, .d_q = square(results[2], 4),
              .d_k = square(results[3], 4), .d_v = square(results[4], 4));
  CHECK_SIZES(td_merge_t, merge, lse, .parts = square(ones, 5), .part_lses = row(ones, 4),
              .out = out);
  CHECK_SIZES(td_gemm_t, multiply, splits, .a = square(ones, 3), .b = square(ones, 3),
              .c = square(results[0], 3));

  td_library_close(library);
  CHECK(td_device_close(cpu, &error) == TD_OK);
  puts("tests passed");
  return 0;
}
