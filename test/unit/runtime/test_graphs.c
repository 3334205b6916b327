// What the random graphs do not show: overlap in time, the ring's limits, starting together,
// misuse.
#include <pthread.h>

#include "test/unit/runtime/mixing.h"

static int counter;

static td_graph_t *new_graph(td_device_t *device, size_t ring_bytes) {
  td_graph_t *graph = NULL;
  td_graph_options_t options = {sizeof options, ring_bytes};
  CHECK_OK(td_graph_create(device, &options, &graph, &error));
  return graph;
}

static void *new_temporary(td_graph_t *graph, size_t bytes) {
  void *address = NULL;
  CHECK_OK(td_graph_temporary(graph, bytes, &address, &error));
  return address;
}

static td_descriptor_t row(void *base, int64_t elements) {
  return (td_descriptor_t){base, MIXER_RANK, .shape = {1, 1, elements}, .strides = {0, 0, 1}};
}

// Reads a byte at `source`, if any, and overwrites `bytes` at `target`.
static mixing_t copying(void *source, void *target, int64_t bytes) {
  return (mixing_t){
      0, MIXER_OVERWRITES, 1, &counter, row(source, source != NULL), row(target, bytes / 2)};
}

static td_status_t record_copy(probe_t mixer, td_graph_t *graph, void *source, void *target,
                               int64_t bytes) {
  mixing_t mixing = copying(source, target, bytes);
  return mixer_record(mixer, graph, &mixing, "copy");
}

TEST(independent_launches_of_a_graph_run_at_once) {
  probe_t probe = probe_open((td_device_options_t){.threads = 2}, NULL);
  td_graph_t *graph = new_graph(probe.device, 0);
  int64_t out[2] = {0};
  for (int i = 0; i < 2; ++i) CHECK_OK(probe_record(probe, graph, 1, PROBE_PAIR, out, false));
  CHECK(!out[0]);
  CHECK_OK(td_graph_run(graph, &error));
  CHECK(out[1] == 2);
  td_graph_destroy(graph);
  probe_close(probe);
}

TEST(a_failure_names_its_launch_and_its_line) {
  probe_t mixer = mixer_open((td_device_options_t){.threads = 2});
  td_graph_t *graph = new_graph(mixer.device, 0);
  uint16_t a = 0, b = 0, c = 0;
  mixing_t failing = copying(NULL, &a, 2);
  failing.flags = MIXER_FAILS;
  CHECK_OK(record_copy(mixer, graph, NULL, &c, 2));
  CHECK_OK(mixer_record(mixer, graph, &failing, "step 1 of 100%s"));
  CHECK_OK(record_copy(mixer, graph, &a, &b, 2));
  CHECK_FAILS(td_graph_run(graph, &error), TD_KERNEL_FAILED, "mixer.py:7: assertion failed");
  CHECK(strstr(error.message, "in launch 1 of the graph, of kernel 'mixer': step 1 of 100%s"));
  CHECK(strstr(error.message, "depend on a failed one: 1"));
  CHECK(td_graph_run(graph, NULL) == TD_KERNEL_FAILED);
  td_graph_destroy(graph);
  probe_close(mixer);
}

TEST(temporaries_that_can_never_fit_are_refused) {
  probe_t mixer = mixer_open((td_device_options_t){0});
  td_graph_t *graph = new_graph(mixer.device, 256);
  void *unused = NULL, *first = new_temporary(graph, 192), *second = new_temporary(graph, 128);
  CHECK_FAILS(td_graph_temporary(graph, 257, &unused, &error), TD_OUT_OF_MEMORY, "never fit");
  CHECK_OK(record_copy(mixer, graph, NULL, first, 192));
  CHECK_OK(record_copy(mixer, graph, NULL, second, 128));
  CHECK_OK(td_graph_run(graph, &error));  // One after the other.
  CHECK_OK(record_copy(mixer, graph, first, NULL, 0));
  counter = 0;
  CHECK_FAILS(td_graph_run(graph, &error), TD_OUT_OF_MEMORY, "at the same time hold 192");
  CHECK(strstr(error.message, "in launch 1 of the graph") && !counter);
  td_graph_destroy(graph);
  probe_close(mixer);
}

TEST(a_lasting_temporary_does_not_split_the_ring) {
  probe_t mixer = mixer_open((td_device_options_t){0});
  td_graph_t *graph = new_graph(mixer.device, 320);
  void *lasting = new_temporary(graph, 64);
  CHECK_OK(record_copy(mixer, graph, NULL, new_temporary(graph, 128), 128));
  CHECK_OK(record_copy(mixer, graph, NULL, lasting, 64));
  CHECK_OK(record_copy(mixer, graph, lasting, new_temporary(graph, 256), 256));
  CHECK_OK(td_graph_run(graph, &error));
  td_graph_destroy(graph);
  probe_close(mixer);
}

TEST(temporaries_stay_in_their_bounds_and_their_graph) {
  probe_t mixer = mixer_open((td_device_options_t){0});
  td_graph_t *graph = new_graph(mixer.device, 0), *other = new_graph(mixer.device, 0);
  void *temporary = new_temporary(graph, 100);
  CHECK_FAILS(record_copy(mixer, graph, NULL, temporary, 102), TD_INVALID_ARGUMENT,
              "('target') of kernel 'mixer': it reaches outside its temporary of 100 bytes");
  CHECK_FAILS(record_copy(mixer, other, NULL, temporary, 2), TD_INVALID_ARGUMENT,
              "no temporary of this graph");
  mixing_t mixing = copying(NULL, temporary, 2);
  CHECK_FAILS(mixer_launch(mixer, &mixing), TD_INVALID_ARGUMENT, "launches of its graph");
  counter = 0;
  CHECK(td_graph_run(graph, &error) == TD_OK && !counter);
  td_graph_destroy(graph), td_graph_destroy(other);
  probe_close(mixer);
}

typedef struct rival_t {
  probe_t probe;
  _Atomic bool should_end;
} rival_t;

static void *keep_the_pool_busy(void *context) {
  rival_t *rival = context;
  while (!rival->should_end)
    CHECK_OK(probe_launch(rival->probe, (td_grid_t){4, 1, 1}, PROBE_SLEEP, NULL));
  return NULL;
}

static int32_t three(void *user) { return (void)user, 3; }
static void run_on_one_thread(void *user, int32_t threads, void (*body)(void *), void *context) {
  (void)user, (void)threads;
  body(context);
}

static void check_programs_start_together(probe_t probe) {
  enum { GANGS = 6 };
  td_graph_t *graph = new_graph(probe.device, 0);
  int64_t out[GANGS][2] = {0};
  CHECK_FAILS(probe_record(probe, graph, 4, PROBE_MEET, out, true), TD_UNSUPPORTED,
              "the 4 programs of kernel 'probe' cannot start together: the device holds 3");
  for (int i = 0; i < GANGS; ++i) {
    CHECK_OK(probe_record(probe, graph, 1 + (i % 3), PROBE_SLEEP, NULL, false));
    CHECK_OK(probe_record(probe, graph, 2 + (i % 2), PROBE_MEET, out[i], true));
  }
  CHECK_OK(td_graph_run(graph, &error));
  for (int i = 0; i < GANGS; ++i) CHECK(out[i][1] == 2 + (i % 2));
  td_graph_destroy(graph);
}

TEST(programs_start_together_whatever_else_runs) {
  rival_t rival = {probe_open((td_device_options_t){.threads = 3}, NULL)};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) CHECK(!pthread_create(&threads[i], NULL, keep_the_pool_busy, &rival));
  for (int i = 0; i < 3; ++i) check_programs_start_together(rival.probe);
  rival.should_end = true;
  for (int i = 0; i < 2; ++i) CHECK(!pthread_join(threads[i], NULL));

  td_parallel_for_t miserly = {sizeof miserly, three, run_on_one_thread};
  CHECK_OK(td_device_set_parallel_for(rival.probe.device, &miserly, &error));
  check_programs_start_together(rival.probe);
  probe_close(rival.probe);
}

static td_graph_t *printing_graph, *gang_graph;
static void run_graphs_from_print(void *user, const char *line) {
  (void)line;
  CHECK_FAILS(td_graph_run(printing_graph, &error), TD_INVALID_ARGUMENT, "running on this thread");
  ++*(int *)user;
}

static void run_gang_from_print(void *user, const char *line) {
  (void)line;
  CHECK_FAILS(td_graph_run(gang_graph, &error), TD_UNSUPPORTED, "from inside a launch");
  ++*(int *)user;
}

TEST(a_graph_that_would_wait_for_itself_is_refused) {
  int lines = 0;
  probe_t probe = probe_open(
      (td_device_options_t){.threads = 1, .print = run_graphs_from_print, .print_user = &lines},
      NULL);
  printing_graph = new_graph(probe.device, 0);
  CHECK_OK(probe_record(probe, printing_graph, 1, PROBE_PRINT, NULL, false));
  CHECK(td_graph_run(printing_graph, NULL) == TD_OK && lines);
  td_graph_destroy(printing_graph);
  probe_close(probe);

  lines = 0;
  probe = probe_open(
      (td_device_options_t){.threads = 2, .print = run_gang_from_print, .print_user = &lines},
      NULL);
  gang_graph = new_graph(probe.device, 0);
  CHECK_OK(probe_record(probe, gang_graph, 2, PROBE_SLEEP, NULL, true));
  CHECK(probe_launch(probe, (td_grid_t){2, 1, 1}, PROBE_PRINT, NULL) == TD_OK && lines);
  td_graph_destroy(gang_graph);
  probe_close(probe);
}

static void *run_often(void *graph) {
  for (int i = 0; i < 200; ++i) CHECK_OK(td_graph_run(graph, &error));
  return NULL;
}

TEST(a_graph_keeps_its_kernels_and_takes_threads_in_turn) {
  probe_t probe = probe_open((td_device_options_t){.threads = 2}, NULL);
  td_graph_t *graph = new_graph(probe.device, 0);
  int64_t counts[3] = {0};
  CHECK_OK(probe_record(probe, graph, 3, PROBE_COUNT, counts, false));
  CHECK_OK(probe_record(probe, graph, 0, PROBE_COUNT, counts, true));
  td_kernel_destroy(probe.kernel);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) CHECK(!pthread_create(&threads[i], NULL, run_often, graph));
  for (int i = 0; i < 3; ++i) CHECK(!pthread_join(threads[i], NULL));
  CHECK(counts[0] == 600 && counts[2] == 600);
  CHECK_OK(td_device_close(probe.device, &error));
  CHECK_FAILS(td_graph_run(graph, &error), TD_INVALID_ARGUMENT, "closed");
  td_graph_destroy(graph);
}

TEST(a_graph_refuses_what_a_launch_would) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  probe_t stranger = probe_open((td_device_options_t){0}, NULL);
  td_graph_t *graph = new_graph(probe.device, 0);
  td_grid_t grid = {1, 1, 1};
  td_arg_t args[] = {td_arg_int(0), td_arg_descriptor(NULL, TD_DTYPE_I64)};
  CHECK_FAILS(td_graph_add(graph, probe.kernel, grid, args, 1, NULL, &error), TD_INVALID_ARGUMENT,
              "takes 2 arguments");
  CHECK_FAILS(td_graph_add(graph, probe.kernel, grid, args, 2, NULL, &error), TD_INVALID_ARGUMENT,
              "expected a pointer");
  CHECK_FAILS(probe_record(probe, graph, -1, PROBE_SLEEP, NULL, false), TD_INVALID_ARGUMENT,
              "grid");
  CHECK_FAILS(probe_record(stranger, graph, 1, PROBE_SLEEP, NULL, false), TD_INVALID_ARGUMENT,
              "not on the graph's device");
  CHECK_FAILS(td_graph_add(graph, NULL, grid, args, 2, NULL, &error), TD_INVALID_ARGUMENT, "NULL");
  CHECK_FAILS(td_graph_temporary(graph, 1, NULL, &error), TD_INVALID_ARGUMENT, "NULL");
  CHECK_FAILS(td_graph_create(NULL, NULL, &graph, &error), TD_INVALID_ARGUMENT, "NULL");
  CHECK_FAILS(td_graph_run(NULL, &error), TD_INVALID_ARGUMENT, "NULL");
  td_graph_options_t vast = {sizeof vast, SIZE_MAX};
  CHECK_FAILS(td_graph_create(probe.device, &vast, &graph, &error), TD_UNSUPPORTED, "1 TiB");
  td_graph_destroy(graph), td_graph_destroy(NULL);
  probe_close(probe), probe_close(stranger);
}
