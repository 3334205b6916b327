// Turns a kernel's C++ text into a loaded library. The compiler is started directly, never through
// a shell, and works in a private folder that is removed afterwards.
#ifndef TDKIT_RUNTIME_ASCEND_BUILD_H
#define TDKIT_RUNTIME_ASCEND_BUILD_H

#include <tdkit/runtime.h>

// With the user's bisheng.
td_status_t ascend_build_for_device(const char *source, void **out_library, td_error_t *error);

// With the host's compiler, against the simulator's library at `simulator_path`.
td_status_t ascend_build_for_simulator(const char *source, const char *simulator_path,
                                       void **out_library, td_error_t *error);

// Where CANN is installed.
const char *ascend_home(void);

#endif  // TDKIT_RUNTIME_ASCEND_BUILD_H
