// The CPU as a device: host memory, and launches that finish before they return.
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/grid.h"
#include "runtime/cpu/loader.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"

static td_status_t choose_threads(int32_t asked, int32_t *out_threads, td_error_t *error) {
  if (asked > POOL_MAX_THREADS) {
    return error_set(error, TD_UNSUPPORTED, "%d threads are more than the limit of %d", asked,
                     POOL_MAX_THREADS);
  }
  const char *setting = getenv("TDKIT_NUM_THREADS");
  if (asked || !setting || !*setting) {
    *out_threads = asked ? asked : pool_available_cpus();
    return TD_OK;
  }
  char *rest = NULL;
  long threads = strtol(setting, &rest, 10);
  if (*rest || threads < 1 || threads > POOL_MAX_THREADS) {
    return REJECT("TDKIT_NUM_THREADS is '%s', not a number from 1 to %d", setting,
                  POOL_MAX_THREADS);
  }
  *out_threads = (int32_t)threads;
  return TD_OK;
}

static td_status_t cpu_close(void *state, td_error_t *error) {
  cpu_t *cpu = state;
  pool_destroy(cpu->pool);
  td_status_t status = trace_close(cpu->trace, error);
  free(cpu);
  return status;
}

static td_status_t cpu_open(const td_device_options_t *options, void **out_state,
                            td_error_t *error) {
  if (options->simulate) {
    return REJECT("the cpu target has no simulator");
  }
  if (options->ordinal) {
    return error_set(error, TD_UNAVAILABLE, "there is no cpu device %d, only 0", options->ordinal);
  }
  int32_t threads = 1;
  RETURN_IF_ERROR(choose_threads(options->threads, &threads, error));
  cpu_t *cpu = malloc(sizeof *cpu);
  if (!cpu) return error_out_of_memory(error);
  *cpu = (cpu_t){.options = options, .threads = threads, .pool = pool_create()};
  td_status_t status = cpu->pool ? TD_OK : error_out_of_memory(error);
  if (status == TD_OK && options->trace_path) {
    status = trace_open(options->trace_path, &cpu->trace, error);
  }
  if (status != TD_OK) {
    cpu_close(cpu, NULL);
    return status;
  }
  *out_state = cpu;
  return TD_OK;
}

static int32_t cpu_concurrency(void *state) { return cpu_thread_count(state); }

static td_status_t cpu_resident_programs(void *state, const artifact_t *artifact, void *code,
                                         int64_t *out_programs, td_error_t *error) {
  (void)artifact, (void)code, (void)error;
  *out_programs = cpu_thread_count(state);
  return TD_OK;
}

static void cpu_set_parallel_for(void *state, const td_parallel_for_t *parallel_for) {
  ((cpu_t *)state)->parallel_for = parallel_for;
}

static td_status_t cpu_allocate(void *state, size_t bytes, void **out_address, td_error_t *error) {
  (void)state;
  if (!posix_memalign(out_address, SCRATCH_ALIGNMENT, bytes)) return TD_OK;
  return error_set(error, TD_OUT_OF_MEMORY, "cannot allocate %zu bytes", bytes);
}

static void cpu_free(void *state, void *address) {
  (void)state;
  free(address);
}

static td_status_t cpu_write(void *state, void *address, const void *host, size_t bytes,
                             td_error_t *error) {
  (void)state, (void)error;
  memmove(address, host, bytes);
  return TD_OK;
}

static td_status_t cpu_read(void *state, const void *address, void *host, size_t bytes,
                            td_error_t *error) {
  return cpu_write(state, host, address, bytes, error);
}

static td_status_t cpu_launch(void *state, const device_launch_t *launch, td_error_t *error) {
  void *workspace = NULL;
  size_t bytes = launch->artifact->workspace_bytes;
  if (bytes) RETURN_IF_ERROR(cpu_allocate(state, bytes, &workspace, error));
  td_status_t status = grid_run(state, launch, workspace, error);
  free(workspace);
  return status;
}

const device_ops_t cpu_device = {
    .open = cpu_open,
    .close = cpu_close,
    .concurrency = cpu_concurrency,
    .allocate = cpu_allocate,
    .free = cpu_free,
    .write = cpu_write,
    .read = cpu_read,
    .load = loader_load,
    .unload = loader_unload,
    .launch = cpu_launch,
    .resident_programs = cpu_resident_programs,
    .run_graph = tasks_run,
    .set_parallel_for = cpu_set_parallel_for,
};
