// Times task graphs on two threads: against the same launches in order, against OpenMP's tasks, and
// against graphs a tenth of the size. Rivals alternate within each round, and figures are medians.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "bench/graph/workloads.h"

static const char source[] =
    "func.func @step(%source: !td.desc<1x1xf32>, %target: !td.desc<1x1xf32>, %trips: i32) {\n"
    "  %0 = arith.constant 0 : i32\n"
    "  %1 = arith.constant 1 : i32\n"
    "  %term = td.load %source[%0, %0] : !td.desc<1x1xf32>\n"
    "  %old = td.load %target[%0, %0] : !td.desc<1x1xf32>\n"
    "  %first = arith.addf %old, %term : tensor<1x1xf32>\n"
    "  %new = scf.for %i = %0 to %trips step %1 iter_args(%sum = %first) -> tensor<1x1xf32> : i32 "
    "{\n"
    "    %next = arith.addf %sum, %term : tensor<1x1xf32>\n"
    "    scf.yield %next : tensor<1x1xf32>\n"
    "  }\n"
    "  td.store %target[%0, %0], %new : !td.desc<1x1xf32>\n"
    "  return\n"
    "}\n";

enum { ROUNDS = 9, RING_BYTES = 1 << 20 };

static td_error_t error;
static td_device_t *device;
static td_kernel_t *kernel;

static void check(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "graph-speed: %s\n", error.message);
  exit(EXIT_FAILURE);
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS]) {
  qsort(values, ROUNDS, sizeof *values, by_size);
  return values[ROUNDS / 2];
}

// Records the steps in `graph`, or launches them in order if that is NULL.
static void submit(workload_t workload, int count, int trips, td_graph_t *graph) {
  for (int i = 0; i < count; ++i) {
    step_t step = workload(i, count, graph);
    const td_arg_t args[] = {td_arg_descriptor(&step.source, TD_DTYPE_F32),
                             td_arg_descriptor(&step.target, TD_DTYPE_F32), td_arg_int(trips)};
    td_grid_t grid = {1, 1, 1};
    check(graph ? td_graph_add(graph, kernel, grid, args, COUNT_OF(args), NULL, &error)
                : td_kernel_launch(kernel, NULL, grid, args, COUNT_OF(args), &error));
  }
}

// The first run works out the order, so it counts as part of recording.
static td_graph_t *record(workload_t workload, int count, int trips) {
  td_graph_t *graph = NULL;
  check(td_graph_create(device, &(td_graph_options_t){sizeof(td_graph_options_t), RING_BYTES},
                        &graph, &error));
  submit(workload, count, trips, graph);
  check(td_graph_run(graph, &error));
  return graph;
}

static double microseconds_each(int64_t start, int count) {
  return (double)(clock_now() - start) / count / 1000;
}

static double time_run(td_graph_t *graph, int count) {
  int64_t start = clock_now();
  check(td_graph_run(graph, &error));
  return microseconds_each(start, count);
}

static void compare_with_order(int chain_count, int trips) {
  enum { COUNT = 4800 };
  workload_width = chain_count;
  td_graph_t *graph = record(chains, COUNT, trips);
  double in_order[ROUNDS], ratios[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) {
    int64_t start = clock_now();
    submit(chains, COUNT, trips, NULL);
    in_order[round] = microseconds_each(start, COUNT);
    ratios[round] = in_order[round] / time_run(graph, COUNT);
  }
  printf("| %d | %.1f | %.2fx |\n", chain_count, median(in_order), median(ratios));
  td_graph_destroy(graph);
}

static void compare_with_openmp(const char *name, workload_t workload, int width) {
  enum { COUNT = 10000, IDLE_MICROSECONDS = 20000 };
  static step_t steps[COUNT];
  workload_width = width;
  for (int i = 0; i < COUNT; ++i) steps[i] = workload(i, COUNT, NULL);
  td_graph_t *graph = record(workload, COUNT, 0);
  double ours[ROUNDS], theirs[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) {
    // Each side starts once the other's threads have stopped spinning, and is timed when warm.
    usleep(IDLE_MICROSECONDS);
    run_with_openmp(steps, COUNT);
    int64_t start = clock_now();
    run_with_openmp(steps, COUNT);
    theirs[round] = microseconds_each(start, COUNT);
    usleep(IDLE_MICROSECONDS);
    time_run(graph, COUNT);
    ours[round] = time_run(graph, COUNT);
  }
  printf("| %s | %.3f | %.3f | %.2fx |\n", name, median(ours), median(theirs),
         median(ours) / median(theirs));
  td_graph_destroy(graph);
}

static void compare_sizes(const char *name, workload_t workload) {
  enum { SIZES = 3 };
  workload_width = 8;
  double times[SIZES][ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) {
    for (int size = 0, count = MOST_TASKS / 100; size < SIZES; ++size, count *= 10) {
      // Or else small graphs would reuse freed pages, and only large ones pay for new ones.
      malloc_trim(0);
      int64_t start = clock_now();
      td_graph_t *graph = record(workload, count, 0);
      times[size][round] = microseconds_each(start, count);
      td_graph_destroy(graph);
    }
  }
  double small = median(times[0]), medium = median(times[1]), large = median(times[2]);
  printf("| %s | %.2f | %.1fx | %.1fx |\n", name, large, 10 * medium / small, 10 * large / medium);
}

int main(void) {
  td_compilation_t *compilation = NULL;
  size_t size = 0;
  check(td_compile(source, strlen(source), NULL, &compilation, &error));
  const void *artifact = td_compilation_output(compilation, &size);
  check(td_device_open(&(td_device_options_t){sizeof(td_device_options_t), .threads = 2}, &device,
                       &error));
  check(td_kernel_load(device, artifact, size, &kernel, &error));
  td_compilation_destroy(compilation);

  puts("| Chains | us a launch | The graph's speed-up |\n|--:|--:|--:|");
  for (int trips = 2000; trips <= 20000; trips *= 10) {
    for (int count = 2; count <= 8; count += count == 2 ? 1 : 5) compare_with_order(count, trips);
  }
  puts("\n| Empty tasks | tdkit, us each | OpenMP | tdkit / OpenMP |\n|---|--:|--:|--:|");
  compare_with_openmp("One chain", chains, 1);
  compare_with_openmp("8 chains", chains, 8);
  compare_with_openmp("A stencil, 16 wide", stencil, 16);
  compare_with_openmp("Independent tiles", tiles, 0);
  puts(
      "\n| Recording | us a task, of 100,000 | 10,000 / 1,000 | 100,000 / 10,000 "
      "|\n|---|--:|--:|--:|");
  compare_sizes("8 chains", chains);
  compare_sizes("Tiles of a matrix", tiles);
  compare_sizes("Columns of a matrix", columns);
  compare_sizes("Half write, half read all", all_to_all);
  compare_sizes("A growing cache", growing_cache);
  compare_sizes("Temporaries in a full ring", temporaries);

  td_kernel_destroy(kernel);
  check(td_device_close(device, &error));
}
