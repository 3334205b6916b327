// The files of the kernel library: checksummed records, which appear whole or not at all.
#ifndef TDKIT_TD_KERNELS_HOST_FILES_H
#define TDKIT_TD_KERNELS_HOST_FILES_H

#include <tdkit/runtime.h>

#include "support/text.h"

// A record's first line is "tdkit NAME VERSION CHECKSUM".
typedef struct {
  const char *name;
  int version;
} file_format_t;

// Appends TDKIT_CACHE_DIR or its default. Returns false if there is neither.
bool files_cache_root(text_t *path);

// Appends the contents of the record at `path`, followed by a NUL. Returns false if it is missing,
// damaged or of another format.
bool files_read(file_format_t format, const text_t *path, text_t *contents);

// Makes the directories that it needs.
td_status_t files_write(file_format_t format, const text_t *path, const text_t *contents,
                        td_error_t *error);

uint64_t files_hash(const void *bytes, size_t size);

#endif  // TDKIT_TD_KERNELS_HOST_FILES_H
