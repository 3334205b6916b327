// Reads public structs that start with their `size`, across releases. Such a struct may only gain
// fields at its end, must have no trailing padding, and zero in a new field must give the old
// behaviour.
#ifndef TDKIT_BASE_SIZED_H
#define TDKIT_BASE_SIZED_H

#include <tdkit/runtime.h>

// Copies the caller's struct, which may come from an older header, to `out`. Fields that the caller
// lacks become zero. A struct from a newer header is TD_UNSUPPORTED, since it may ask for more.
td_status_t sized_read(const char *type, const void *given, void *out, size_t size,
                       td_error_t *error);
#define SIZED_READ(type, given, out, error) sized_read(#type, given, out, sizeof(type), error)

#endif  // TDKIT_BASE_SIZED_H
