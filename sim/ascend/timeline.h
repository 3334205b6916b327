#ifndef SIM_ASCEND_TIMELINE_H
#define SIM_ASCEND_TIMELINE_H

#include "sim/ascend/machine.h"

// Writes the launch's events in the Trace Event format, which Perfetto opens: a process for each
// core and a track for each pipe. On failure it sets errno and leaves `path` as it was.
bool npu_write_timeline(const npu_machine_t *m, const char *path);

#endif  // SIM_ASCEND_TIMELINE_H
