// Runs the launches of a graph on the CPU's threads.
#ifndef TDKIT_RUNTIME_CPU_TASKS_H
#define TDKIT_RUNTIME_CPU_TASKS_H

#include "runtime/graph/run.h"

// The device's `run_graph`.
td_status_t tasks_run(void *cpu, graph_run_t *graph, td_error_t *error);

#endif  // TDKIT_RUNTIME_CPU_TASKS_H
