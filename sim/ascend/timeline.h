#ifndef SIM_ASCEND_TIMELINE_H
#define SIM_ASCEND_TIMELINE_H

#include "sim/ascend/machine.h"
#include "sim/common/order.h"

// Adds a launch to the open timelines, with its instructions: a process for each core and a track
// for each pipe.
void npu_add_to_timelines(const order_launch_t *launch, const npu_report_t *report);

#endif  // SIM_ASCEND_TIMELINE_H
