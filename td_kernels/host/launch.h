// Builds and runs the launches of a call. Binding an argument to a launch also records its form in
// the launch's variant, which selects the kernel.
#ifndef TDKIT_TD_KERNELS_HOST_LAUNCH_H
#define TDKIT_TD_KERNELS_HOST_LAUNCH_H

#include "td_kernels/host/library.h"
#include "td_kernels/host/tensor.h"

typedef struct launch_t {
  const profile_t *profile;
  variant_t variant;
  td_tensor_t tensors[TENSOR_COUNT];
  td_arg_t scalars[SCALAR_COUNT];
  // Computes the grid once the kernel is loaded, and so its tile sizes are known.
  td_grid_t (*grid)(const struct launch_t *launch, const tiles_t *tiles);
  td_grid_t extent;  // What `grid` has to cover.
} launch_t;

void launch_tensor(launch_t *launch, tensor_id_t id, td_tensor_t tensor);  // If it is given.
// For a tensor whose last axis may broadcast to `length`.
void launch_broadcast(launch_t *launch, tensor_id_t id, td_tensor_t tensor, int64_t length);
void launch_capture(launch_t *launch, size_t index, td_tensor_t tensor);
void launch_rule(launch_t *launch, rule_id_t id, const char *text);  // Unless it is NULL.
void launch_int(launch_t *launch, scalar_id_t id, int64_t value);
void launch_real(launch_t *launch, scalar_id_t id, double value);

// The value of an integer scalar, or 1 if it is absent.
int64_t launch_count(const launch_t *launch, scalar_id_t id);

// Binds the output of a kernel that covers it with ROWS x COLUMNS blocks (frame_locate_block).
void launch_cover(launch_t *launch, td_tensor_t out);

enum { PLAN_MAX_LAUNCHES = 3, PLAN_MAX_WORKSPACES = 4 };

// The launches of one call, and the memory that they share. The first error stays in `status`.
typedef struct {
  td_library_t *library;
  td_stream_t *stream;
  td_error_t *error;
  td_status_t status;
  int launch_count, workspace_count;
  void *workspaces[PLAN_MAX_WORKSPACES];
  launch_t *launches;
} plan_t;

td_status_t plan_check_library(const td_library_t *library, td_error_t *error);
td_status_t plan_start(plan_t *plan, td_library_t *library, td_stream_t *stream, td_error_t *error);
launch_t *plan_add(plan_t *plan, kernel_id_t kernel);
td_tensor_t plan_workspace(plan_t *plan, int rank, const int64_t *shape);  // Row-major f32.
// Fills a workspace from the host, and so waits for the stream.
td_status_t plan_write(const plan_t *plan, void *workspace, const void *host, size_t bytes);

// Finds every kernel, then runs them in order, then frees the plan.
td_status_t plan_run(plan_t *plan);

// Into how many parts to split a loop of `length` steps, in a launch of `programs` programs, to
// keep the device busy. `asked`, if not 0, is the caller's choice, and is only capped.
int64_t plan_splits(const plan_t *plan, int64_t asked, int64_t programs, int64_t length);

// Adds the launch that combines `parts` into `out`: by `part_lses` if given, else by summing.
void plan_add_merge(plan_t *plan, const td_merge_t *merge);

#endif  // TDKIT_TD_KERNELS_HOST_LAUNCH_H
