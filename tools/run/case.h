// A case: one launch of a kernel, with its tensors and the results expected. docs/tools.md has the
// file format.
#ifndef TDKIT_TOOLS_RUN_CASE_H
#define TDKIT_TOOLS_RUN_CASE_H

#include <jansson.h>

#include "tools/common/cli.h"
#include "tools/run/array.h"

#define CASE_VERSION 1

typedef struct case_tensor_t {
  const char *name;
  array_t initial;
  bool is_output;    // If not, the kernel must leave it as it is.
  array_t expected;  // Its `data` is NULL if there is nothing to compare with.
  double rtol, atol;
} case_tensor_t;

typedef struct case_arg_t {
  td_kind_t kind;
  td_dtype_t dtype;
  td_arg_t scalar;
  int tensor;                  // An index into the case's tensors.
  td_descriptor_t descriptor;  // Without its base.
  int64_t block[TD_MAX_RANK];  // All zeros if the case leaves it to the kernel.
} case_arg_t;

typedef struct case_t {
  const char *entry;  // May be NULL.
  td_grid_t grid;
  double sentinel;  // An expected value that must match exactly, or NaN.
  VEC(case_tensor_t) tensors;
  VEC(case_arg_t) args;
} case_t;

// Reads the case in `text`, and the tensors that it names beside `path`.
td_status_t case_parse(arena_t *arena, const char *path, bytes_t text, case_t *out_case,
                       td_error_t *error);

// The same from parsed JSON.
td_status_t case_from_json(arena_t *arena, const char *path, json_t *root, case_t *out_case,
                           td_error_t *error);

// Makes a case for `kernel` from the values of td-run's --grid and --arg flags.
td_status_t case_from_flags(arena_t *arena, const td_kernel_t *kernel, const char *grid,
                            const cli_list_t *values, case_t *out_case, td_error_t *error);

#endif  // TDKIT_TOOLS_RUN_CASE_H
