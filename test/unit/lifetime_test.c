// Usage: lifetime-test THREADS ROUNDS
// Each thread compiles, loads, launches and destroys a new kernel ROUNDS times. The process must
// then hold no more of anything than it did after warming up.
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>

#include "base/numbers.h"

// The heap's slack covers what malloc caches for each thread. One compilation's context is larger.
enum { MAX_THREADS = 64, WARM_UP_ROUNDS = 3, HEAP_SLACK_BYTES = 32 << 10, SIZE = 16 };

// out = x @ x + N, for a number N that makes each kernel differ from the last.
#define KERNEL                                                                                 \
  "func.func @kernel%d(%%x: !td.desc<16x16xf16>, %%out: !td.desc<16x16xf32>) {\n"              \
  "  %%c0 = arith.constant 0 : i32\n"                                                          \
  "  %%n = arith.constant dense<%d.0> : tensor<16x16xf32>\n"                                   \
  "  %%a = td.load %%x[%%c0, %%c0] : !td.desc<16x16xf16>\n"                                    \
  "  %%y = td.dot %%a, %%a, %%n : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>\n" \
  "  td.store %%out[%%c0, %%c0], %%y : !td.desc<16x16xf32>\n"                                  \
  "  return\n"                                                                                 \
  "}\n"

static _Thread_local td_error_t error;

static void require(bool holds, const char *what) {
  if (holds) return;
  (void)fprintf(stderr, "failed: %s (%s)\n", what, error.message);
  _Exit(EXIT_FAILURE);
}
#define REQUIRE_OK(call) require((call) == TD_OK, #call)

static void launch(const td_compilation_t *compilation, int number) {
  enum { F16_ONE = 0x3c00 };
  uint16_t x[SIZE * SIZE];
  float out[SIZE * SIZE];
  for (int i = 0; i < COUNT_OF(x); ++i) x[i] = F16_ONE;
  td_descriptor_t from = {x, 2, false, {SIZE, SIZE}, {SIZE, 1}}, to = from;
  to.base = out;
  td_arg_t args[] = {td_arg_descriptor(&from, TD_DTYPE_F16), td_arg_descriptor(&to, TD_DTYPE_F32)};

  size_t size = 0;
  const void *artifact = td_compilation_output(compilation, &size);
  td_device_options_t options = {.size = sizeof options, .threads = 2};
  td_device_t *device = NULL;
  td_kernel_t *kernel = NULL;
  REQUIRE_OK(td_device_open(&options, &device, &error));
  REQUIRE_OK(td_kernel_load(device, artifact, size, &kernel, &error));
  REQUIRE_OK(td_kernel_launch(kernel, NULL, (td_grid_t){4, 1, 1}, args, COUNT_OF(args), &error));
  require(out[COUNT_OF(out) - 1] == (float)(SIZE + number), "the kernel's result is right");
  td_kernel_destroy(kernel);
  REQUIRE_OK(td_device_close(device, &error));
}

// The devices take turns to be compiled for, and a refusal must leave nothing behind either.
static void run_round(int number) {
  char source[sizeof KERNEL + 32];
  size_t size = (size_t)snprintf(source, sizeof source, KERNEL, number, number);
  td_compilation_t *compilation = NULL;
  REQUIRE_OK(td_compile(source, size, NULL, &compilation, &error));
  launch(compilation, number);
  td_compilation_destroy(compilation);

  td_compile_options_t options = {.size = sizeof options, .target = td_target_name(1 + number % 2)};
  REQUIRE_OK(td_compile(source, size, &options, &compilation, &error));
  td_compilation_destroy(compilation);
  require(td_compile(source, size / 2, NULL, &compilation, &error) != TD_OK, "half is refused");
}

static void *run_rounds(void *rounds) {
  static _Atomic int next_number;
  for (int i = 0; i < *(const int *)rounds; ++i) run_round(next_number++);
  return NULL;
}

static void run_threads(int count, int rounds) {
  pthread_t threads[MAX_THREADS];
  for (int i = 0; i < count; ++i)
    require(pthread_create(&threads[i], NULL, run_rounds, &rounds) == 0, "a thread starts");
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static long count_entries(const char *path) {
  DIR *folder = opendir(path);
  require(folder != NULL, path);
  long count = 0;
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

// Anonymous mappings come and go with malloc's arenas and the cache of thread stacks.
static long count_mapped_files(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  require(maps != NULL, "/proc/self/maps");
  long count = 0;
  for (char line[4096]; fgets(line, sizeof line, maps);) count += strchr(line, '/') != NULL;
  (void)fclose(maps);
  return count;
}

typedef struct {
  long heap_bytes, mapped_files, open_files;
} holdings_t;

// Under a sanitizer the heap reads as zero, and its own leak check takes over.
static holdings_t report_holdings(const char *when) {
  struct mallinfo2 heap = mallinfo2();
  holdings_t now = {(long)(heap.uordblks + heap.hblkhd), count_mapped_files(),
                    count_entries("/proc/self/fd")};
  printf("%s: %ld bytes of heap, %ld mapped files, %ld open files\n", when, now.heap_bytes,
         now.mapped_files, now.open_files);
  (void)fflush(stdout);
  return now;
}

int main(int argc, char **argv) {
  require(argc == 3, "usage: lifetime-test THREADS ROUNDS");
  int threads = (int)strtol(argv[1], NULL, 10), rounds = (int)strtol(argv[2], NULL, 10);
  require(threads >= 1 && threads <= MAX_THREADS, "there are 1 to 64 threads");
  run_threads(threads, WARM_UP_ROUNDS);
  holdings_t before = report_holdings("warm");
  run_threads(threads, rounds);
  holdings_t after = report_holdings("done");
  require(after.heap_bytes <= before.heap_bytes + HEAP_SLACK_BYTES, "the heap does not grow");
  require(after.mapped_files == before.mapped_files, "every kernel is unmapped");
  require(after.open_files == before.open_files, "every file is closed");
  puts("no growth");
  return EXIT_SUCCESS;
}
