// Runs the programs of one launch on the CPU's threads.
#ifndef TDKIT_RUNTIME_CPU_GRID_H
#define TDKIT_RUNTIME_CPU_GRID_H

#include "runtime/cpu/cpu.h"

// Returns when every program has run, or after one has failed or the host has asked to stop.
td_status_t grid_run(const cpu_t *cpu, const device_launch_t *launch, void *workspace,
                     td_error_t *error);

#endif  // TDKIT_RUNTIME_CPU_GRID_H
