// Handing programs to threads.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/runtime/fixture.h"

static void check_each_program_runs_once(probe_t probe, td_grid_t grid) {
  int64_t programs = grid.x * grid.y * grid.z;
  int64_t *counts = calloc((size_t)programs + 1, sizeof *counts);
  CHECK_OK(probe_launch(probe, grid, PROBE_COUNT, counts));
  for (int64_t i = 0; i <= programs; ++i) CHECK(counts[i] == (i < programs));
  free(counts);
}

static void check_programs_meet(probe_t probe, int threads) {
  int64_t out[2] = {0};
  CHECK_OK(probe_launch(probe, (td_grid_t){threads, 1, 1}, PROBE_MEET, out));
  CHECK(out[1] == threads);
}

TEST(each_program_runs_once) {
  const td_grid_t grids[] = {{1, 1, 1}, {0, 1, 1}, {4, 0, 1}, {2, 1, 1}, {7, 5, 3}, {8192, 8, 1}};
  for (int threads = 1; threads <= 5; threads += 2) {
    probe_t probe = probe_open((td_device_options_t){.threads = threads}, NULL);
    CHECK(td_device_concurrency(probe.device) == threads);
    for (int i = 0; i < COUNT_OF(grids); ++i) check_each_program_runs_once(probe, grids[i]);
    probe_close(probe);
  }
}

TEST(threads_run_at_once_with_their_own_scratch_and_wake_from_sleep) {
  probe_t probe = probe_open((td_device_options_t){.threads = 4}, NULL);
  for (int threads = 4; threads > 1; --threads) {
    check_programs_meet(probe, threads);
    usleep(2000);
  }
  probe_close(probe);
}

static void *launch_often(void *probe) {
  for (int i = 0; i < 300; ++i)
    check_each_program_runs_once(*(probe_t *)probe, (td_grid_t){i, 2, 1});
  return NULL;
}

TEST(several_threads_launch_at_once) {
  probe_t probe = probe_open((td_device_options_t){.threads = 3}, NULL);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) CHECK(!pthread_create(&threads[i], NULL, launch_often, &probe));
  for (int i = 0; i < 4; ++i) CHECK(!pthread_join(threads[i], NULL));
  probe_close(probe);
}

static void *meet_alone(void *probe) {
  check_programs_meet(*(probe_t *)probe, 1);
  return NULL;
}

TEST(scratch_is_not_on_the_stack) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  pthread_attr_t small_stack;
  pthread_t thread;
  CHECK(!pthread_attr_init(&small_stack) && !pthread_attr_setstacksize(&small_stack, 256 << 10));
  CHECK(!pthread_create(&thread, &small_stack, meet_alone, &probe) && !pthread_join(thread, NULL));
  pthread_attr_destroy(&small_stack);
  probe_close(probe);
}

// ThreadSanitizer cannot follow threads that start after a fork.
#ifndef __SANITIZE_THREAD__
static void check_child_can_launch(probe_t probe) {
  pid_t child = fork();
  if (child == 0) {
    check_programs_meet(probe, 3);
    probe_close(probe);
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

TEST(both_sides_of_a_fork_launch_in_parallel) {
  probe_t probe = probe_open((td_device_options_t){.threads = 3}, NULL);
  check_programs_meet(probe, 3);
  check_child_can_launch(probe);
  check_programs_meet(probe, 3);
  probe_close(probe);
}

static int64_t meeting[2];

static void *wait_for_a_third(void *probe) {
  CHECK_OK(probe_launch(*(probe_t *)probe, (td_grid_t){3, 1, 1}, PROBE_MEET, meeting));
  return NULL;
}

TEST(a_fork_during_another_thread_s_launch_leaves_the_pool_usable) {
  probe_t probe = probe_open((td_device_options_t){.threads = 3}, NULL);
  pthread_t thread;
  meeting[0] = -1;  // One arrival short, so that the launch stays open.
  CHECK(!pthread_create(&thread, NULL, wait_for_a_third, &probe));
  while (__atomic_load_n(&meeting[0], __ATOMIC_SEQ_CST) < 2) usleep(100);
  check_child_can_launch(probe);
  __atomic_fetch_add(&meeting[0], 1, __ATOMIC_SEQ_CST);
  CHECK(!pthread_join(thread, NULL) && meeting[1] == 3);
  probe_close(probe);
}
#endif

static int32_t six_threads(void *user) {
  (void)user;
  return 6;
}

static void run_here(void *asked, int32_t threads, void (*body)(void *), void *context) {
  *(int32_t *)asked = threads;
  body(context);
}

TEST(the_host_may_bring_its_own_threads) {
  probe_t probe = probe_open((td_device_options_t){.threads = 2}, NULL);
  int32_t asked = 0;
  td_parallel_for_t hook = {sizeof hook, six_threads, run_here, &asked};
  CHECK_OK(td_device_set_parallel_for(probe.device, &hook, &error));
  check_each_program_runs_once(probe, (td_grid_t){100, 1, 1});
  CHECK(asked == 6 && td_device_concurrency(probe.device) == 6);
  hook.run = NULL;
  check_programs_meet(probe, 6);
  CHECK_OK(td_device_set_parallel_for(probe.device, NULL, &error));
  CHECK(td_device_concurrency(probe.device) == 2);
  probe_close(probe);
}

// Whether any of many tiny launches is done without the host's threads.
static bool ever_runs_alone(probe_t probe, int32_t *asked) {
  for (int i = 0; i < 1000; ++i) {
    *asked = 0;
    check_each_program_runs_once(probe, (td_grid_t){2, 1, 1});
    if (!*asked) return true;
  }
  return false;
}

TEST(only_short_launches_of_programs_that_cannot_wait_run_alone) {
  int32_t asked = 0;
  td_parallel_for_t hook = {sizeof hook, six_threads, run_here, &asked};
  artifact_t artifact = probe_artifact();
  for (int may_spin = 0; may_spin <= 1; ++may_spin) {
    artifact.may_spin = may_spin;
    probe_t probe = probe_open((td_device_options_t){0}, &artifact);
    CHECK_OK(td_device_set_parallel_for(probe.device, &hook, &error));
    CHECK(ever_runs_alone(probe, &asked) == !may_spin);
    asked = 0;
    CHECK_OK(probe_launch(probe, (td_grid_t){3, 1, 1}, PROBE_SLEEP, NULL));
    CHECK(asked == 3);
    probe_close(probe);
  }
}

TEST(the_thread_count_has_a_limit) {
  td_device_t *device = NULL;
  td_device_options_t options = {sizeof options, .threads = 1025};
  CHECK_FAILS(td_device_open(&options, &device, &error), TD_UNSUPPORTED, "limit of 1024");
  --options.threads;
  CHECK_OK(td_device_open(&options, &device, &error));
  CHECK_OK(td_device_close(device, &error));
}

TEST(the_environment_sets_the_thread_count) {
  td_device_t *device = NULL;
  setenv("TDKIT_NUM_THREADS", "many", 1);
  CHECK_FAILS(td_device_open(NULL, &device, &error), TD_INVALID_ARGUMENT, "is 'many'");
  setenv("TDKIT_NUM_THREADS", "7", 1);
  CHECK_OK(td_device_open(NULL, &device, &error));
  unsetenv("TDKIT_NUM_THREADS");
  CHECK(td_device_concurrency(device) == 7);
  CHECK_OK(td_device_close(device, &error));
}
