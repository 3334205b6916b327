// The state of the CPU device, and the threads that a call on it may use.
#ifndef TDKIT_RUNTIME_CPU_CPU_H
#define TDKIT_RUNTIME_CPU_CPU_H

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
int32_t cpu_thread_count(const cpu_t *cpu);

// Calls `body(context)` on 1 to `threads` threads: the host's if it has lent them, or else the
// pool's. Returns false, having called nothing, while another call has the pool.
bool cpu_try_run(const cpu_t *cpu, int32_t threads, void (*body)(void *), void *context);

#endif  // TDKIT_RUNTIME_CPU_CPU_H
