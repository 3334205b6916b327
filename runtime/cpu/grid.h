// Runs the programs of one launch on the CPU's threads.
#ifndef TDKIT_RUNTIME_CPU_GRID_H
#define TDKIT_RUNTIME_CPU_GRID_H

#include "runtime/cpu/pool.h"
#include "runtime/cpu/trace.h"
#include "runtime/device.h"

typedef struct cpu_t {
  const td_device_options_t *options;
  int32_t threads;
  pool_t *pool;
  const td_parallel_for_t *_Atomic parallel_for;  // NULL unless the host has given its own.
  trace_t *trace;                                 // NULL unless tracing.
} cpu_t;

// How many threads a launch from this thread may use.
int32_t grid_thread_count(const cpu_t *cpu);

// Returns when every program has run, or after one has failed.
td_status_t grid_run(const cpu_t *cpu, const device_launch_t *launch, void *workspace,
                     td_error_t *error);

#endif  // TDKIT_RUNTIME_CPU_GRID_H
