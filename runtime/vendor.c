#include "runtime/vendor.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static void *open_any(const char *const *names, int flags) {
  void *library = NULL;
  for (; *names && !library; ++names) library = dlopen(*names, RTLD_NOW | RTLD_LOCAL | flags);
  return library;
}

td_status_t vendor_open(const char *const *names, void **out_library, td_error_t *error) {
  void *library = open_any(names, RTLD_NOLOAD);
  if (!library) library = open_any(names, 0);
  if (!library) {
    return error_set(error, TD_UNAVAILABLE, "cannot load %s (%s)", names[0], dlerror());
  }
  *out_library = library;
  return TD_OK;
}

td_status_t vendor_installed_path(const char *relative, char out_path[PATH_MAX],
                                  td_error_t *error) {
  static const char in_this_library = 0;
  Dl_info info;
  const char *slash = dladdr(&in_this_library, &info) ? strrchr(info.dli_fname, '/') : NULL;
  if (!slash || snprintf(out_path, PATH_MAX, "%.*s/%s", (int)(slash - info.dli_fname),
                         info.dli_fname, relative) >= PATH_MAX) {
    return error_set(error, TD_UNAVAILABLE, "cannot find %s beside the tdkit runtime", relative);
  }
  return TD_OK;
}

td_status_t vendor_open_simulator(const char *file_name, void **out_library, td_error_t *error) {
  char path[PATH_MAX];
  RETURN_IF_ERROR(vendor_installed_path(file_name, path, error));
  return vendor_open((const char *[]){path, NULL}, out_library, error);
}

td_status_t vendor_resolve(void *library, const char *name, void *out_function, td_error_t *error) {
  void *function = dlsym(library, name);
  if (!function) return error_set(error, TD_UNAVAILABLE, "%s", dlerror());
  memcpy(out_function, (const void *)&function, sizeof function);
  return TD_OK;
}

void vendor_keep_failure(vendor_failure_t *kept, td_status_t status, const td_error_t *error) {
  td_status_t none = TD_OK;
  if (status != TD_OK && atomic_compare_exchange_strong(&kept->status, &none, status))
    kept->error = *error;
}

td_status_t vendor_report_failure(const vendor_failure_t *kept, td_error_t *error) {
  return kept->status == TD_OK ? TD_OK : error_set(error, kept->status, "%s", kept->error.message);
}
