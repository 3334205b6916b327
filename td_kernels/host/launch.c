#include "td_kernels/host/launch.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "td_kernels/host/files.h"

// The axis whose stride of 1 is compiled in. Only the last two are worth it: tiles lie along those,
// except that decode tiles the heads.
static int find_unit_axis(const td_tensor_t *tensor) {
  int last = tensor->rank - 1;
  if (tensor->layout == TD_LAYOUT_NZ || tensor->dtype == TD_DTYPE_I32) return NO_AXIS;
  for (int axis = last; axis >= max64(last - 1, 0); --axis)
    if (tensor->shape[axis] > 1 && tensor->strides[axis] == 1) return axis;
  return tensor->shape[last] <= 1 ? last : NO_AXIS;
}

static bool is_aligned(const td_tensor_t *tensor, int unit_axis) {
  uint64_t bits = (uintptr_t)tensor->data;
  for (int axis = 0; axis < tensor->rank; ++axis)
    if (axis != unit_axis) bits |= (uint64_t)tensor->strides[axis] * td_dtype_size(tensor->dtype);
  return bits % ALIGNMENT_BYTES == 0;
}

void launch_tensor(launch_t *launch, tensor_id_t id, td_tensor_t tensor) {
  if (!tensor_is_given(&tensor)) return;
  // A stride of 0 is all it takes to broadcast.
  for (int axis = 0; axis < tensor.rank; ++axis)
    if (tensor.shape[axis] == 1) tensor.strides[axis] = 0;
  if (tensor.dtype == TD_DTYPE_I1) tensor.dtype = TD_DTYPE_I8;
  int unit_axis = find_unit_axis(&tensor);
  bool aligned = launch->profile->uses_alignment && tensor.dtype != TD_DTYPE_I32 &&
                 is_aligned(&tensor, unit_axis);
  launch->tensors[id] = tensor;
  launch->variant.tensors[id] =
      (tensor_form_t){(uint8_t)tensor.rank, (uint8_t)tensor.dtype, (int8_t)unit_axis, aligned,
                      tensor.layout == TD_LAYOUT_NZ};
}

// The axis is given its full length, or launch_tensor would take it for a contiguous one and
// compile in a stride of 1 instead of 0.
void launch_broadcast(launch_t *launch, tensor_id_t id, td_tensor_t tensor, int64_t length) {
  if (tensor_is_given(&tensor) && tensor.shape[tensor.rank - 1] == 1 && length > 1) {
    tensor.shape[tensor.rank - 1] = length;
    tensor.strides[tensor.rank - 1] = 0;
  }
  launch_tensor(launch, id, tensor);
}

// Its form must not depend on its sizes, as its alignment would.
void launch_capture(launch_t *launch, size_t index, td_tensor_t tensor) {
  tensor_id_t id = (tensor_id_t)(TENSOR_CAPTURE_0 + index);
  launch_tensor(launch, id, tensor);
  int last = tensor.rank - 1;
  bool has_rows = tensor.strides[last] == 1 || tensor.shape[last] <= 1;
  launch->variant.tensors[id].unit_axis = (int8_t)(has_rows ? last : NO_AXIS);
  launch->variant.tensors[id].is_aligned = false;
}

void launch_rule(launch_t *launch, rule_id_t id, const char *text) {
  if (text) launch->variant.rules[id] = (rule_text_t){hash_bytes(text, strlen(text)) | 1, text};
}

void launch_int(launch_t *launch, scalar_id_t id, int64_t value) {
  launch->variant.has_scalar[id] = true;
  launch->scalars[id] = td_arg_int(value);
}

void launch_real(launch_t *launch, scalar_id_t id, double value) {
  launch->variant.has_scalar[id] = true;
  launch->scalars[id] = td_arg_float(value);
}

int64_t launch_count(const launch_t *launch, scalar_id_t id) {
  return launch->variant.has_scalar[id] ? launch->scalars[id].as.integer : 1;
}

static td_grid_t block_grid(const launch_t *launch, const tiles_t *tiles) {
  td_grid_t grid = launch->extent;
  grid.x *= ceil_div(launch_count(launch, SCALAR_ROWS), tiles->rows) *
            ceil_div(launch_count(launch, SCALAR_COLUMNS), tiles->columns);
  return grid;
}

void launch_cover(launch_t *launch, td_tensor_t out) {
  launch_tensor(launch, TENSOR_OUT, out);
  launch_int(launch, SCALAR_ROWS, out.shape[2]);
  launch_int(launch, SCALAR_COLUMNS, out.shape[3]);
  launch->grid = block_grid;
  launch->extent = (td_grid_t){out.shape[2] && out.shape[3], out.shape[1], out.shape[0]};
}

static td_status_t launch_run(const plan_t *plan, const launch_t *launch, const loaded_t *loaded) {
  td_arg_t args[(TENSOR_COUNT * (1 + (2 * TD_MAX_RANK))) + SCALAR_COUNT];
  size_t count = 0;
  for (int i = 0; i < TENSOR_COUNT; ++i) {
    const td_tensor_t *tensor = &launch->tensors[i];
    if (tensor_is_given(tensor)) args[count++] = td_arg_pointer(tensor->data, tensor->dtype);
    for (int axis = 0; axis < tensor->rank; ++axis)
      if (axis != launch->variant.tensors[i].unit_axis)
        args[count++] = td_arg_int(tensor->strides[axis]);
    for (int axis = 0; axis < tensor->rank && i >= TENSOR_CAPTURE_0; ++axis)
      args[count++] = td_arg_int(tensor->shape[axis]);
  }
  for (int i = 0; i < SCALAR_COUNT; ++i)
    if (launch->variant.has_scalar[i]) args[count++] = launch->scalars[i];
  td_grid_t grid = launch->grid(launch, &loaded->tiles);
  bool is_trial = library_is_on_trial(plan->library, &launch->variant);
  int64_t start = is_trial ? clock_now() : 0;
  RETURN_IF_ERROR(td_kernel_launch(loaded->kernel, plan->stream, grid, args, count, plan->error));
  if (is_trial) plan->library->trial.report(plan->library->trial.user, clock_now() - start);
  return TD_OK;
}

td_status_t plan_check_library(const td_library_t *library, td_error_t *error) {
  return library ? TD_OK : REJECT("the library is NULL");
}

// A simulator counts a call's launches together, except for td-tune, which compares single ones.
static void bracket_counters(const td_library_t *library, bool begins) {
  if (!library->trial.tiles) td_device_bracket_counters(library->device, begins);
}

td_status_t plan_start(plan_t *plan, td_library_t *library, td_stream_t *stream,
                       td_error_t *error) {
  RETURN_IF_ERROR(plan_check_library(library, error));
  *plan = (plan_t){library, stream, error, .launches = calloc(PLAN_MAX_LAUNCHES, sizeof(launch_t))};
  if (!plan->launches) return error_out_of_memory(error);
  bracket_counters(library, true);
  return TD_OK;
}

launch_t *plan_add(plan_t *plan, kernel_id_t kernel) {
  launch_t *launch = &plan->launches[plan->launch_count++];
  launch->profile = plan->library->profile;
  launch->variant.kernel = kernel;
  return launch;
}

td_tensor_t plan_workspace(plan_t *plan, int rank, const int64_t *shape) {
  size_t bytes = 0;
  td_tensor_t tensor = td_dense_tensor(NULL, TD_DTYPE_F32, TD_LAYOUT_STRIDED, rank, shape, &bytes);
  if (plan->status == TD_OK && tensor.rank != rank) plan->status = error_out_of_memory(plan->error);
  if (plan->status != TD_OK) return (td_tensor_t){0};
  plan->status = plan->stream
                     ? td_stream_allocate(plan->stream, bytes, &tensor.data, plan->error)
                     : td_memory_allocate(plan->library->device, bytes, &tensor.data, plan->error);
  if (plan->status != TD_OK) return (td_tensor_t){0};
  plan->workspaces[plan->workspace_count++] = tensor.data;
  return tensor;
}

td_status_t plan_write(const plan_t *plan, void *workspace, const void *host, size_t bytes) {
  // Launches that another thread has queued may still be using this memory.
  if (plan->stream) RETURN_IF_ERROR(td_stream_synchronize(plan->stream, plan->error));
  return td_memory_write(plan->library->device, workspace, host, bytes, plan->error);
}

static td_status_t run_launches(const plan_t *plan) {
  const loaded_t *kernels[PLAN_MAX_LAUNCHES] = {0};
  for (int i = 0; i < plan->launch_count; ++i) {
    const launch_t *launch = &plan->launches[i];
    if (launch->extent.x && launch->extent.y && launch->extent.z)
      RETURN_IF_ERROR(library_get(plan->library, &launch->variant, &kernels[i], plan->error));
  }
  for (int i = 0; i < plan->launch_count; ++i)
    if (kernels[i]) RETURN_IF_ERROR(launch_run(plan, &plan->launches[i], kernels[i]));
  return TD_OK;
}

td_status_t plan_run(plan_t *plan) {
  td_status_t status = plan->status == TD_OK ? run_launches(plan) : plan->status;
  for (int i = 0; i < plan->workspace_count; ++i) {
    if (plan->stream)
      td_stream_free(plan->stream, plan->workspaces[i]);
    else
      td_memory_free(plan->library->device, plan->workspaces[i]);
  }
  bracket_counters(plan->library, false);
  free(plan->launches);
  return status;
}

// The fewest splits, up to `most`, that leave the busiest worker the least work. More need not be
// better: 16 programs take 24 workers one round, and their 32 halves take two.
static int64_t quickest_splits(int64_t programs, int64_t workers, int64_t most) {
  int64_t best = 1;
  for (int64_t splits = 2; splits <= most; ++splits) {
    if (ceil_div(programs * splits, workers) * best < ceil_div(programs * best, workers) * splits)
      best = splits;
  }
  return best;
}

int64_t plan_splits(const plan_t *plan, int64_t asked, int64_t programs, int64_t length) {
  // Shorter shares would not pay for the second launch, and the shortest tile has 16 steps.
  enum { MIN_CHOSEN_SHARE = 1024, MIN_SHARE = 16, MAX_SPLITS = 128 };
  // Which kernels a bundle needs must depend neither on the lengths nor on the machine.
  if (plan->library->is_bundle) return max64(1, min64(asked, MAX_SPLITS));
  int64_t workers = td_device_concurrency(plan->library->device);
  if (programs == 0 || (!asked && programs >= 2 * workers)) return 1;
  int64_t most = min64(asked ? ceil_div(length, MIN_SHARE) : length / MIN_CHOSEN_SHARE, MAX_SPLITS);
  if (asked) return max64(1, min64(asked, most));
  // The fewest splits that give every worker equally many programs, or else at least two.
  int64_t even = 1;
  while (programs * even % workers != 0 && programs * even < 2 * workers) ++even;
  return even <= most ? even : quickest_splits(programs, workers, most);
}
