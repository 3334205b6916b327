// The table of targets, targets.def, which the driver, the runtime, the tools and Python all read.
#ifndef TDKIT_BASE_TARGETS_H
#define TDKIT_BASE_TARGETS_H

#include <tdkit/runtime.h>

#define TARGET(constant, name, ...) static const char constant[] = name;
#include "base/targets.def"
#undef TARGET

typedef struct {
  const char *name;
  const char *torch_device;     // PyTorch's type of device for tensors in the target's memory.
  int warp_size, shared_bytes;  // What Triton is told. Only nominal where the hardware has neither.
  bool contracts;  // It fuses multiplies into adds, unless given the setting contract=0.
  const char *launch_options;  // Triton's that it follows, as "option=setting:most ..."; or NULL.
  const char *tuning[4];       // What td-tune tries by default, as "setting=value,..."; then NULL.
} target_info_t;

extern const target_info_t TARGETS[];  // Ends with an empty row.

// The row of the target `name`, or of the default if that is NULL. If there is none it returns -1,
// and lists the targets in `error`.
int targets_find(const char *name, td_error_t *error);

#endif
