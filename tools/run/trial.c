#include "tools/run/trial.h"

#include <string.h>

bool trial_is_on_host(const trial_t *trial) {
  return !strcmp(td_device_target(trial->device), TARGET_CPU);
}

static td_status_t place_tensor(trial_t *trial, int index, guard_side_t side, td_error_t *error) {
  const case_tensor_t *tensor = &trial->test->tensors.at[index];
  size_t bytes = array_bytes(&tensor->initial);
  void **address = &trial->addresses[index];
  RETURN_IF_ERROR(guard_allocate(tensor->name, bytes, side, &trial->buffers[index], error));
  if (trial_is_on_host(trial)) {
    *address = trial->buffers[index].data;
  } else {
    RETURN_IF_ERROR(td_memory_allocate(trial->device, bytes, address, error));
  }
  return td_memory_write(trial->device, *address, tensor->initial.data, bytes, error);
}

// A case also states scalar types and block shapes. A td_arg_t cannot carry those, so the runtime
// does not check them.
static td_status_t check_against_param(const case_arg_t *arg, const td_param_t *param,
                                       td_error_t *error) {
  if (!param || param->kind != arg->kind) return TD_OK;
  if (arg->kind == TD_KIND_SCALAR && arg->dtype != param->dtype) {
    return REJECT("expected %s, got %s", dtype_name(param->dtype), dtype_name(arg->dtype));
  }
  for (int axis = 0; arg->kind == TD_KIND_DESCRIPTOR && axis < param->rank; ++axis) {
    if (!arg->block[0] || arg->block[axis] == param->block[axis]) continue;
    return REJECT("expected a block of %d along axis %d, got %lld", param->block[axis], axis,
                  (long long)arg->block[axis]);
  }
  return TD_OK;
}

static td_arg_t launch_arg(const trial_t *trial, const case_arg_t *arg) {
  if (arg->kind == TD_KIND_SCALAR) return arg->scalar;
  void *address = trial->addresses[arg->tensor];
  size_t bytes = trial->buffers[arg->tensor].bytes;
  if (arg->kind == TD_KIND_POINTER)
    return td_arg_within(td_arg_pointer(address, arg->dtype), address, bytes);
  td_descriptor_t *descriptor = ARENA_NEW(trial->arena, td_descriptor_t, 1);
  *descriptor = arg->descriptor;
  descriptor->base = address;
  return td_arg_within(td_arg_descriptor(descriptor, arg->dtype), address, bytes);
}

td_status_t trial_prepare(trial_t *trial, guard_side_t side, td_error_t *error) {
  const case_t *test = trial->test;
  trial->buffers = ARENA_NEW(trial->arena, guarded_t, test->tensors.count);
  trial->addresses = ARENA_NEW(trial->arena, void *, test->tensors.count);
  trial->args = ARENA_NEW(trial->arena, td_arg_t, test->args.count);
  for (int i = 0; i < test->tensors.count; ++i) {
    RETURN_IF_ERROR(place_tensor(trial, i, side, error));
  }
  bool counts_agree = (size_t)test->args.count == td_kernel_param_count(trial->kernel);
  for (int i = 0; i < test->args.count; ++i) {
    const td_param_t *param = td_kernel_param(trial->kernel, (size_t)i);
    if (counts_agree && check_against_param(&test->args.at[i], param, error) != TD_OK) {
      return REJECT("argument %d ('%s') of kernel '%s': %s", i, param->name,
                    td_kernel_name(trial->kernel), error->message);
    }
    trial->args[i] = launch_arg(trial, &test->args.at[i]);
  }
  if (trial_is_on_host(trial)) guard_watch(trial->buffers, test->tensors.count);
  return TD_OK;
}

void trial_release(trial_t *trial) {
  if (trial_is_on_host(trial)) guard_watch(NULL, 0);
  for (int i = 0; i < trial->test->tensors.count; ++i) {
    if (!trial_is_on_host(trial)) td_memory_free(trial->device, trial->addresses[i]);
    guard_free(&trial->buffers[i]);
  }
}

td_status_t trial_launch(const trial_t *trial, td_error_t *error) {
  return td_kernel_launch(trial->kernel, NULL, trial->test->grid, trial->args,
                          (size_t)trial->test->args.count, error);
}

td_status_t trial_collect(const trial_t *trial, td_error_t *error) {
  for (int i = 0; i < trial->test->tensors.count; ++i) {
    const guarded_t *buffer = &trial->buffers[i];
    RETURN_IF_ERROR(trial_is_on_host(trial) ? guard_check(buffer, error)
                                            : td_memory_read(trial->device, trial->addresses[i],
                                                             buffer->data, buffer->bytes, error));
  }
  return TD_OK;
}

array_t trial_result(const trial_t *trial, int index) {
  array_t result = trial->test->tensors.at[index].initial;
  result.data = trial->buffers[index].data;
  return result;
}
