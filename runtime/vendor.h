// Loading a vendor's library, or the simulator that stands in for it, at run time.
#ifndef TDKIT_RUNTIME_VENDOR_H
#define TDKIT_RUNTIME_VENDOR_H

#include <limits.h>
#include <tdkit/runtime.h>

// Opens the first of `names` (which ends in NULL) that loads, preferring one that the process has
// already. Failure is TD_UNAVAILABLE. Vendor libraries do not survive unloading, so none is closed.
td_status_t vendor_open(const char *const *names, void **out_library, td_error_t *error);

// Opens the simulator `file_name`, which lies in the runtime library's own folder.
td_status_t vendor_open_simulator(const char *file_name, void **out_library, td_error_t *error);

// The path of `relative` from that folder, for other files that are installed with the runtime.
td_status_t vendor_installed_path(const char *relative, char out_path[PATH_MAX], td_error_t *error);

// Stores the address of the function `name` in the function pointer at `out_function`.
td_status_t vendor_resolve(void *library, const char *name, void *out_function, td_error_t *error);

// The first failure of a call that returns no status, such as a free. td_device_close reports it.
typedef struct {
  _Atomic td_status_t status;
  td_error_t error;
} vendor_failure_t;

void vendor_keep_failure(vendor_failure_t *kept, td_status_t status, const td_error_t *error);
td_status_t vendor_report_failure(const vendor_failure_t *kept, td_error_t *error);

#endif  // TDKIT_RUNTIME_VENDOR_H
