// Loading and launching kernels.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arguments.h"
#include "runtime/handles.h"

static td_status_t load_code(td_kernel_t *kernel, td_error_t *error) {
  const td_device_t *device = kernel->device;
  const artifact_t *artifact = kernel->artifact;
  if (strcmp(artifact->target, device->options.target) != 0) {
    return REJECT("kernel '%s' was compiled for %s, but the device is %s", artifact->entry,
                  artifact->target, device->options.target);
  }
  return device->ops->load(device->state, artifact, &kernel->code, error);
}

td_status_t td_kernel_load(td_device_t *device, const void *artifact, size_t bytes,
                           td_kernel_t **out_kernel, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  REJECT_IF_NULL(out_kernel);
  if (bytes) REJECT_IF_NULL(artifact);
  td_kernel_t *kernel = calloc(1, sizeof *kernel);
  if (!kernel) return error_out_of_memory(error);
  kernel->device = device;
  kernel->references = 1;
  td_status_t status = artifact_parse(artifact, bytes, &kernel->artifact, error);
  if (status == TD_OK) status = load_code(kernel, error);
  if (status != TD_OK) {
    artifact_destroy(kernel->artifact);
    free(kernel);
    return status;
  }
  device_retain(device);
  *out_kernel = kernel;
  return TD_OK;
}

void td_kernel_destroy(td_kernel_t *kernel) {
  if (!kernel || --kernel->references) return;
  td_device_t *device = kernel->device;
  if (device_is_open(device) || !device_has_queues(device))
    device->ops->unload(device->state, kernel->code);
  device_release(device);
  artifact_destroy(kernel->artifact);
  free(kernel);
}

const char *td_kernel_name(const td_kernel_t *kernel) {
  return kernel ? kernel->artifact->entry : NULL;
}

size_t td_kernel_param_count(const td_kernel_t *kernel) {
  return kernel ? kernel->artifact->param_count : 0;
}

const td_param_t *td_kernel_param(const td_kernel_t *kernel, size_t index) {
  return index < td_kernel_param_count(kernel) ? &kernel->artifact->params[index] : NULL;
}

td_access_t td_kernel_stray_access(const td_kernel_t *kernel) {
  return kernel ? kernel->artifact->stray_access : TD_ACCESS_NONE;
}

bool td_kernel_is_checked(const td_kernel_t *kernel) {
  return kernel && artifact_is_checked(kernel->artifact);
}

static bool fits_axis(int64_t programs) { return programs >= 0 && programs <= INT32_MAX; }

static td_status_t count_programs(td_grid_t grid, int64_t *out_programs, td_error_t *error) {
  if (fits_axis(grid.x) && fits_axis(grid.y) && fits_axis(grid.z) &&
      !__builtin_mul_overflow(grid.x * grid.y, grid.z, out_programs)) {
    return TD_OK;
  }
  return REJECT("the grid (%" PRId64 ", %" PRId64 ", %" PRId64
                ") needs 0 to 2^31 - 1 programs along each axis, and under 2^63 in all",
                grid.x, grid.y, grid.z);
}

td_status_t kernel_prepare_launch(const td_kernel_t *kernel, td_grid_t grid, const td_arg_t *args,
                                  size_t arg_count, td_abi_slot_t *slots,
                                  device_launch_t *out_launch, td_error_t *error) {
  int64_t programs = 0;
  RETURN_IF_ERROR(count_programs(grid, &programs, error));
  *out_launch = (device_launch_t){.artifact = kernel->artifact,
                                  .code = kernel->code,
                                  .grid = {(int32_t)grid.x, (int32_t)grid.y, (int32_t)grid.z},
                                  .slots = slots};
  RETURN_IF_ERROR(
      arguments_flatten(kernel->artifact, args, arg_count, slots, &out_launch->slot_count, error));
  return programs ? arguments_check_preconditions(kernel->artifact, slots, error) : TD_OK;
}

td_status_t td_kernel_launch(const td_kernel_t *kernel, td_stream_t *stream, td_grid_t grid,
                             const td_arg_t *args, size_t arg_count, td_error_t *error) {
  REJECT_IF_NULL(kernel);
  if (arg_count) REJECT_IF_NULL(args);
  const td_device_t *device = kernel->device;
  RETURN_IF_ERROR(device_require_open(device, error));
  if (stream && stream->device != device) {
    return REJECT("kernel '%s' is not on the stream's device", kernel->artifact->entry);
  }
  td_abi_slot_t slots[TD_ABI_MAX_SLOTS + 2];
  device_launch_t launch;
  RETURN_IF_ERROR(kernel_prepare_launch(kernel, grid, args, arg_count, slots, &launch, error));
  for (size_t i = 0; i < arg_count; ++i) {
    if (!is_temporary(address_in_argument(&args[i]))) continue;
    error_format(error, "a temporary has memory only in the launches of its graph");
    return arguments_blame(kernel->artifact, i, error);
  }
  if (!device_launch_programs(&launch)) return TD_OK;
  if (!device_has_queues(device)) return device->ops->launch(device->state, &launch, error);
  return stream_launch(stream ? stream : device->default_stream, &launch, slots, !stream, error);
}

void device_locate_error(const artifact_check_t *check, td_error_t *error) {
  if (error && check->file && *check->file) {
    error_format(error, "%s:%d: %s", check->file, check->line, error->message);
  }
}

td_status_t device_report_failure(const artifact_t *artifact, const artifact_check_t *check,
                                  const td_abi_status_t *record, td_error_t *error) {
  error_format(error, "assertion failed in program (%d, %d, %d) of kernel '%s': %s",
               record->program[0], record->program[1], record->program[2], artifact->entry,
               check->message);
  device_locate_error(check, error);
  return TD_KERNEL_FAILED;
}
