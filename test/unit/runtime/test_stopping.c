// Stopping launches and graphs through `should_stop`. Left alone, each would take minutes.
#include <pthread.h>

#include "test/unit/runtime/fixture.h"

enum { MANY = 1000000 };

typedef struct asking_t {
  pthread_t caller;
  int times_left;  // Until the answer is yes.
} asking_t;

static bool should_stop(void *user) {
  asking_t *asking = user;
  CHECK(pthread_equal(asking->caller, pthread_self()) && asking->times_left > 0);
  return --asking->times_left == 0;
}

static probe_t open_stoppable(asking_t *asking, int threads, bool may_spin) {
  artifact_t artifact = probe_artifact();
  artifact.may_spin = may_spin;
  *asking = (asking_t){pthread_self(), 2};
  td_device_options_t options = {
      .threads = threads, .should_stop = should_stop, .stop_user = asking};
  return probe_open(options, &artifact);
}

TEST(a_launch_stops_between_programs) {
  for (int threads = 1; threads <= 3; threads += 2) {
    asking_t asking;
    probe_t probe = open_stoppable(&asking, threads, false);
    CHECK_FAILS(probe_launch(probe, (td_grid_t){MANY, 1, 1}, PROBE_SLEEP, NULL), TD_CANCELLED,
                "kernel 'probe' was stopped");
    int64_t counts[4] = {0};
    asking.times_left = MANY;
    CHECK(probe_launch(probe, (td_grid_t){4, 1, 1}, PROBE_COUNT, counts) == TD_OK && counts[3]);
    probe_close(probe);
  }
}

TEST(a_stop_leaves_no_program_waiting_for_an_earlier_one) {
  asking_t asking;
  probe_t probe = open_stoppable(&asking, 3, true);
  int64_t out[2] = {0};
  CHECK(probe_launch(probe, (td_grid_t){MANY, 1, 1}, PROBE_FOLLOW, out) == TD_CANCELLED);
  CHECK(out[0] > 0 && !out[1]);
  probe_close(probe);
}

TEST(a_caller_with_nothing_left_to_do_still_hears_a_stop) {
  asking_t asking;
  probe_t probe = open_stoppable(&asking, 2, false);
  int64_t out[3] = {0, 0, (int64_t)pthread_self()};
  asking.times_left = 30;
  CHECK(probe_launch(probe, (td_grid_t){MANY, 1, 1}, PROBE_SLOW_ELSEWHERE, out) == TD_CANCELLED);
  probe_close(probe);
}

TEST(a_graph_stops_between_programs) {
  for (int programs = 1; programs <= 3; ++programs) {
    asking_t asking;
    probe_t probe = open_stoppable(&asking, 2, programs == 1);
    td_graph_t *graph = NULL;
    CHECK_OK(td_graph_create(probe.device, NULL, &graph, &error));
    for (int i = 0; i < (programs < 3 ? 50000 : 2); ++i) {
      CHECK_OK(probe_record(probe, graph, programs < 3 ? programs : MANY, PROBE_SLEEP, NULL,
                            programs == 2));
    }
    for (int run = 0; run < 2; ++run, asking.times_left = 2) {
      CHECK_FAILS(td_graph_run(graph, &error), TD_CANCELLED, "the graph was stopped");
    }
    td_graph_destroy(graph);
    probe_close(probe);
  }
}
