// Host buffers that lie against unmapped memory, so that a kernel's stray access ends the run with
// a message that names the nearest tensor.
#ifndef TDKIT_TOOLS_RUN_GUARD_H
#define TDKIT_TOOLS_RUN_GUARD_H

#include "base/error.h"

// Which end of the buffer touches the unmapped memory; unless its size is whole pages, only one
// can. The rest of its pages are filled with NaN, for guard_check.
typedef enum guard_side_t { GUARD_END, GUARD_START } guard_side_t;

typedef struct guarded_t {
  const char *name;
  char *data;  // 16-byte aligned.
  size_t bytes;
  char *pages;
  size_t page_bytes;
} guarded_t;

td_status_t guard_allocate(const char *name, size_t bytes, guard_side_t side, guarded_t *out_buffer,
                           td_error_t *error);
void guard_free(guarded_t *buffer);

// Fails if something was written beside `buffer` on its own pages.
td_status_t guard_check(const guarded_t *buffer, td_error_t *error);

// Until the next call, a memory fault is reported against `buffers` and exits with status 1.
// With none, faults are fatal signals again.
void guard_watch(const guarded_t *buffers, int count);

#endif  // TDKIT_TOOLS_RUN_GUARD_H
