#include "runtime/temporary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

td_status_t temporary_folder_create(char out_path[PATH_MAX], td_error_t *error) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char absolute[PATH_MAX];
  if (realpath(parent, absolute)) {
    // A pattern that is cut short is one that mkdtemp refuses.
    bool is_formatted = snprintf(out_path, PATH_MAX, "%s/tdkit-XXXXXX", absolute) > 0;
    if (is_formatted && mkdtemp(out_path)) return TD_OK;
  }
  return error_set(error, TD_IO_ERROR, "cannot make a folder in %s: %s", parent, strerror(errno));
}

td_status_t temporary_file_write(const char *path, const void *bytes, size_t size,
                                 td_error_t *error) {
  FILE *file = fopen(path, "wbe");
  bool is_written = file && fwrite(bytes, 1, size, file) == size;
  if (file && fclose(file) == 0 && is_written) return TD_OK;
  return error_set(error, TD_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
}
