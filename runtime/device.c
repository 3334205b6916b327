// Opening and closing devices.
#include <stdlib.h>
#include <string.h>

#include "base/sized.h"
#include "runtime/handles.h"

static const device_ops_t *const devices[] = {
#define TARGET(constant, name, compiler, device, ...) &(device),
#include "base/targets.def"
#undef TARGET
};

static td_status_t start(td_device_t *device, const td_device_options_t *given, td_error_t *error) {
  td_device_options_t options = {sizeof options};
  if (given) RETURN_IF_ERROR(SIZED_READ(td_device_options_t, given, &options, error));
  if (options.ordinal < 0 || options.threads < 0) {
    return REJECT("the device's ordinal (%d) and thread count (%d) cannot be negative",
                  options.ordinal, options.threads);
  }
  int target = targets_find(options.target, error);
  if (target < 0) return TD_INVALID_ARGUMENT;
  const device_ops_t *ops = devices[target];
  device->options = options;
  device->options.target = TARGETS[target].name;
  device->options.trace_path = options.trace_path ? strdup(options.trace_path) : NULL;
  if (options.trace_path && !device->options.trace_path) return error_out_of_memory(error);
  RETURN_IF_ERROR(ops->open(&device->options, &device->state, error));
  device->ops = ops;
  return td_stream_create(device, &device->default_stream, error);
}

static td_status_t stop(td_device_t *device, td_error_t *error) {
  td_stream_destroy(device->default_stream);
  td_status_t status = device->ops ? device->ops->close(device->state, error) : TD_OK;
  device->state = NULL;
  free((void *)device->options.trace_path);
  return status;
}

td_status_t td_device_open(const td_device_options_t *options, td_device_t **out_device,
                           td_error_t *error) {
  REJECT_IF_NULL(out_device);
  td_device_t *device = calloc(1, sizeof *device);
  if (!device) return error_out_of_memory(error);
  device->references = 1;
  td_status_t status = start(device, options, error);
  if (status != TD_OK) {
    stop(device, NULL);
    free(device);
    return status;
  }
  *out_device = device;
  return TD_OK;
}

td_device_t *device_retain(td_device_t *device) {
  ++device->references;
  return device;
}

void device_release(td_device_t *device) {
  if (--device->references == 0) free(device);
}

td_status_t td_device_close(td_device_t *device, td_error_t *error) {
  if (!device) return TD_OK;
  td_status_t status = stop(device, error);
  device_release(device);
  return status;
}

const char *td_device_target(const td_device_t *device) {
  return device ? device->options.target : NULL;
}

int32_t td_device_concurrency(const td_device_t *device) {
  return device_is_open(device) ? device->ops->concurrency(device->state) : 0;
}

void td_device_visit_counters(td_device_t *device, td_counter_visitor_t visit, void *user) {
  if (!device_is_open(device) || !visit) return;
  if (device->ops->visit_counters) device->ops->visit_counters(device->state, visit, user);
}

void td_device_bracket_counters(td_device_t *device, bool begins) {
  if (device_is_open(device) && device->ops->bracket_counters)
    device->ops->bracket_counters(device->state, begins);
}

td_status_t td_device_set_parallel_for(td_device_t *device, const td_parallel_for_t *parallel_for,
                                       td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  td_parallel_for_t checked;
  if (parallel_for) RETURN_IF_ERROR(SIZED_READ(td_parallel_for_t, parallel_for, &checked, error));
  if (device->ops->set_parallel_for) device->ops->set_parallel_for(device->state, parallel_for);
  return TD_OK;
}
