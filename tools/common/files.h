// Whole files. An error message names the file and the cause.
#ifndef TDKIT_TOOLS_COMMON_FILES_H
#define TDKIT_TOOLS_COMMON_FILES_H

#include "base/arena.h"
#include "base/error.h"

typedef struct bytes_t {
  const char *data;
  size_t size;
} bytes_t;

// Reads `path`, or standard input for "-". A NUL follows the bytes. More than `limit` is an error.
td_status_t file_read(arena_t *arena, const char *path, size_t limit, bytes_t *out_bytes,
                      td_error_t *error);

// Writes `parts` one after another to `path`, or to standard output for "-". A regular file is
// replaced only once all of it is written.
td_status_t file_write(const char *path, const bytes_t *parts, int part_count, td_error_t *error);

// Creates `path` and its parents, unless they exist.
td_status_t file_make_folder(arena_t *arena, const char *path, td_error_t *error);

// `name` as seen from the folder that holds the file `origin`.
const char *file_beside(arena_t *arena, const char *origin, const char *name);

#endif  // TDKIT_TOOLS_COMMON_FILES_H
