// The files of the kernel library: checksummed records, which appear whole or not at all.
#ifndef TDKIT_TD_KERNELS_HOST_FILES_H
#define TDKIT_TD_KERNELS_HOST_FILES_H

#include <tdkit/runtime.h>

#include "base/text.h"

// A record's first line is "tdkit NAME VERSION CHECKSUM".
typedef struct {
  const char *name;
  int version;
  // For a text record: undoes changes to white space, such as CRLF, before the checksum is taken.
  void (*restore)(text_t *contents);
} file_format_t;

// Appends TDKIT_CACHE_DIR or its default. Returns false if there is neither.
bool files_cache_root(text_t *path);

// Fills the empty `contents` from the record at `path`. Returns TD_UNAVAILABLE if there is none,
// TD_UNSUPPORTED if its version is newer, and TD_BAD_ARTIFACT if it is damaged.
td_status_t files_read(file_format_t format, const text_t *path, text_t *contents,
                       td_error_t *error);

// Makes the directories that it needs.
td_status_t files_write(file_format_t format, const text_t *path, const text_t *contents,
                        td_error_t *error);

#endif  // TDKIT_TD_KERNELS_HOST_FILES_H
