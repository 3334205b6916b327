// Decides from a launch's arguments whether its kernel stays within the limits of the hardware.
#ifndef TDKIT_RUNTIME_LIMITS_H
#define TDKIT_RUNTIME_LIMITS_H

#include "runtime/device.h"

// Returns TD_INVALID_ARGUMENT, with the source line, if `launch` is sure to break a limit.
// Otherwise `out_may_fail` says whether an assert could still fail while it runs.
td_status_t limits_check(const device_launch_t *launch, bool *out_may_fail, td_error_t *error);

#endif  // TDKIT_RUNTIME_LIMITS_H
