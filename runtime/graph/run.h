// One run of a graph, as a device sees it. The device runs each task after its inputs, unless a
// failure has reached it or `stop` is requested. It notes the failures of tasks here, and returns
// an error itself only for what is no task's fault.
#ifndef TDKIT_RUNTIME_GRAPH_RUN_H
#define TDKIT_RUNTIME_GRAPH_RUN_H

#include "runtime/graph/plan.h"
#include "runtime/stop.h"

typedef struct graph_run_t {
  stop_t stop;
  const plan_t *plan;
  _Atomic int32_t skipped;  // The tasks that a failure has reached.

  pthread_mutex_t failure_mutex;
  const task_t *failed;  // The earliest in recorded order, so that every run reports the same one.
  td_status_t status;
  td_error_t *error;
} graph_run_t;

// May be called from any thread.
void graph_run_note_failure(graph_run_t *run, const task_t *task, td_status_t status,
                            const td_error_t *cause);

#endif  // TDKIT_RUNTIME_GRAPH_RUN_H
