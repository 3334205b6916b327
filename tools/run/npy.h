// NumPy's .npy files: versions 1 to 3, either byte order, C or Fortran order. NumPy has no bf16 or
// fp8, so those are stored as unsigned integers of their width.
#ifndef TDKIT_TOOLS_RUN_NPY_H
#define TDKIT_TOOLS_RUN_NPY_H

#include "tools/common/files.h"
#include "tools/run/array.h"

// `meant` is the type that the caller expects. If NumPy lacks that type, integers or raw bytes of
// the same width are taken as its bits.
td_status_t npy_parse(arena_t *arena, bytes_t file, td_dtype_t meant, array_t *out_array,
                      td_error_t *error);
td_status_t npy_read(arena_t *arena, const char *path, td_dtype_t meant, array_t *out_array,
                     td_error_t *error);
td_status_t npy_write(arena_t *arena, const char *path, const array_t *array, td_error_t *error);

#endif  // TDKIT_TOOLS_RUN_NPY_H
