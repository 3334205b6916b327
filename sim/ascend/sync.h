// Order and time: what issuing an instruction, a flag or a barrier does to the pipes' clocks.
#ifndef SIM_ASCEND_SYNC_H
#define SIM_ASCEND_SYNC_H

#include "sim/ascend/machine.h"

// Makes the current instruction an event on `pipe`. Comes before the instruction's accesses.
void npu_issue(npu_machine_t *m, npu_pipe_t pipe, npu_cost_t cost);

// Says that the pipe's later instructions see the current one's effects without a barrier.
void npu_retire_in_order(npu_machine_t *m);

// For vector instructions that the vendor's library builds with help from the scalar unit: they
// stall it, and use event 0 between S and V.
void npu_involve_scalar_unit(npu_machine_t *m);

// Whether `event` must be over before the current one starts.
bool npu_is_ordered(const npu_machine_t *m, uint32_t event);

// A flag left set would release a wait of the next kernel on these cores.
void npu_check_leftover_flags(npu_machine_t *m);

#endif  // SIM_ASCEND_SYNC_H
