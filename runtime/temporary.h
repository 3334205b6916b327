// A private folder for tools that work only on named files.
#ifndef TDKIT_RUNTIME_TEMPORARY_H
#define TDKIT_RUNTIME_TEMPORARY_H

#include <limits.h>
#include <tdkit/runtime.h>

// Makes one in TMPDIR, for the caller to remove. Its path is absolute, so that no command line can
// take it for a flag.
td_status_t temporary_folder_create(char out_path[PATH_MAX], td_error_t *error);

// Writes a new file in such a folder.
td_status_t temporary_file_write(const char *path, const void *bytes, size_t size,
                                 td_error_t *error);

#endif  // TDKIT_RUNTIME_TEMPORARY_H
