// The functions of <tdkit/graph.h>.
#include <stdlib.h>

#include "base/numbers.h"
#include "base/sized.h"
#include "runtime/graph/run.h"
#include "runtime/graph/streams.h"

enum { DEFAULT_RING_BYTES = 64 << 20 };
#define MAX_RING_BYTES ((size_t)1 << 40)

struct td_graph_t {
  pthread_mutex_t mutex;
  recording_t recording;
  plan_t *plan;        // NULL until the first run after a change.
  streams_t *streams;  // Likewise, and only on a device that has streams.
};

td_status_t td_graph_create(td_device_t *device, const td_graph_options_t *options,
                            td_graph_t **out_graph, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  REJECT_IF_NULL(out_graph);
  td_graph_options_t given = {0};
  if (options) RETURN_IF_ERROR(SIZED_READ(td_graph_options_t, options, &given, error));
  if (given.ring_bytes > MAX_RING_BYTES) {
    return error_set(error, TD_UNSUPPORTED, "a ring of %zu bytes is over the limit of 1 TiB",
                     given.ring_bytes);
  }
  td_graph_t *graph = malloc(sizeof *graph);
  if (!graph) return error_out_of_memory(error);
  int64_t ring_bytes = given.ring_bytes ? (int64_t)given.ring_bytes : DEFAULT_RING_BYTES;
  *graph = (td_graph_t){
      .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
      .recording = {device_retain(device), (size_t)round_up(ring_bytes, TEMPORARY_ALIGNMENT)}};
  *out_graph = graph;
  return TD_OK;
}

static void forget_plan(td_graph_t *graph) {
  streams_destroy(graph->streams);
  plan_destroy(graph->plan, graph->recording.device);
  graph->streams = NULL;
  graph->plan = NULL;
}

void td_graph_destroy(td_graph_t *graph) {
  if (!graph) return;
  forget_plan(graph);
  recording_clear(&graph->recording);
  device_release(graph->recording.device);
  free(graph);
}

static td_status_t lock(td_graph_t *graph, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(graph->recording.device, error));
  return pthread_mutex_lock(&graph->mutex) ? REJECT("the graph is running on this thread") : TD_OK;
}

static td_status_t unlock(td_graph_t *graph, td_status_t status) {
  pthread_mutex_unlock(&graph->mutex);
  return status;
}

td_status_t td_graph_temporary(td_graph_t *graph, size_t bytes, void **out_address,
                               td_error_t *error) {
  REJECT_IF_NULL(graph);
  REJECT_IF_NULL(out_address);
  RETURN_IF_ERROR(lock(graph, error));
  return unlock(graph, recording_add_temporary(&graph->recording, bytes, out_address, error));
}

td_status_t td_graph_add(td_graph_t *graph, td_kernel_t *kernel, td_grid_t grid,
                         const td_arg_t *args, size_t arg_count, const td_task_options_t *options,
                         td_error_t *error) {
  REJECT_IF_NULL(graph);
  REJECT_IF_NULL(kernel);
  if (arg_count) REJECT_IF_NULL(args);
  td_task_options_t given = {0};
  if (options) RETURN_IF_ERROR(SIZED_READ(td_task_options_t, options, &given, error));
  if (kernel->device != graph->recording.device) {
    return REJECT("kernel '%s' is not on the graph's device", kernel->artifact->entry);
  }
  RETURN_IF_ERROR(lock(graph, error));
  td_status_t status =
      recording_add_task(&graph->recording, kernel, grid, args, arg_count, &given, error);
  if (status == TD_OK) forget_plan(graph);
  return unlock(graph, status);
}

void graph_run_note_failure(graph_run_t *run, const task_t *task, td_status_t status,
                            const td_error_t *cause) {
  pthread_mutex_lock(&run->failure_mutex);
  if (!run->failed || task->number < run->failed->number) {
    run->failed = task;
    run->status = status;
    error_format(run->error, "%s", cause->message);
  }
  pthread_mutex_unlock(&run->failure_mutex);
}

static td_status_t report(const graph_run_t *run, td_error_t *error) {
  if (!run->failed) {
    return run->stop.is_requested ? error_set(error, TD_CANCELLED, "the graph was stopped") : TD_OK;
  }
  task_locate_error(run->failed, error);
  if (error && run->skipped) {
    error_format(error, "%s\nlaunches left out, as they depend on a failed one: %d", error->message,
                 run->skipped);
  }
  return run->status;
}

static td_status_t run_locked(td_graph_t *graph, td_error_t *error) {
  td_device_t *device = graph->recording.device;
  if (!graph->recording.task_count) return TD_OK;
  if (!graph->plan) RETURN_IF_ERROR(plan_create(&graph->recording, &graph->plan, error));
  graph_run_t run = {.stop = stop_begin(&device->options),
                     .plan = graph->plan,
                     .failure_mutex = PTHREAD_MUTEX_INITIALIZER,
                     .error = error};
  if (!device_has_queues(device)) {
    RETURN_IF_ERROR(device->ops->run_graph(device->state, &run, error));
    return report(&run, error);
  }
  if (!graph->streams) graph->streams = streams_create(device, graph->plan);
  if (!graph->streams) return error_out_of_memory(error);
  RETURN_IF_ERROR(streams_run(graph->streams, &run, error));
  return report(&run, error);
}

td_status_t td_graph_run(td_graph_t *graph, td_error_t *error) {
  REJECT_IF_NULL(graph);
  RETURN_IF_ERROR(lock(graph, error));
  return unlock(graph, run_locked(graph, error));
}
