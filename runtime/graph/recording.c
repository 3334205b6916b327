#include "runtime/graph/recording.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/numbers.h"
#include "runtime/arguments.h"
#include "runtime/limits.h"

// Keeps the vertices and edges of a plan countable in 32 bits.
enum { MAX_ITEMS = 1 << 22 };

// Makes room for one more item. The capacity is the next power of two, so it need not be kept.
static td_status_t make_room(void *items, int32_t count, size_t item_bytes, const char *what,
                             td_error_t *error) {
  if (count == MAX_ITEMS) {
    return error_set(error, TD_UNSUPPORTED, "a graph takes at most %d %s", MAX_ITEMS, what);
  }
  if (count && !is_power_of_two(count)) return TD_OK;
  void *grown = realloc(*(void **)items, (count ? 2 * count : 1) * item_bytes);
  if (!grown) return error_out_of_memory(error);
  *(void **)items = grown;
  return TD_OK;
}

td_status_t recording_add_temporary(recording_t *recording, size_t bytes, void **out_address,
                                    td_error_t *error) {
  // No two temporaries of a process share an address, so one of another graph is recognised.
  static _Atomic int64_t next_stand_in = TEMPORARIES_START;
  if (bytes > recording->ring_bytes) {
    return error_set(error, TD_OUT_OF_MEMORY,
                     "a temporary of %zu bytes can never fit the graph's ring of %zu", bytes,
                     recording->ring_bytes);
  }
  RETURN_IF_ERROR(make_room((void *)&recording->temporaries, recording->temporary_count,
                            sizeof(temporary_t), "temporaries", error));
  int64_t with_gap = round_up((int64_t)bytes + 1, TEMPORARY_ALIGNMENT);
  int64_t start = atomic_fetch_add(&next_stand_in, with_gap);
  if (!is_temporary((void *)(start + with_gap))) return error_out_of_memory(error);
  recording->temporaries[recording->temporary_count++] =
      (temporary_t){{start, start + (int64_t)bytes}, -1, -1};
  *out_address = (void *)start;
  return TD_OK;
}

// The temporary that `address` is in or at the end of, or NULL.
static temporary_t *find_temporary(const recording_t *recording, const void *address) {
  int32_t low = 0, high = recording->temporary_count;
  while (low < high) {
    int32_t middle = (low + high) / 2;
    temporary_t *temporary = &recording->temporaries[middle];
    if ((intptr_t)address < temporary->stand_in.start) {
      high = middle;
    } else if ((intptr_t)address > temporary->stand_in.end) {
      low = middle + 1;
    } else {
      return temporary;
    }
  }
  return NULL;
}

static region_t region_of_argument(const td_param_t *param, const td_arg_t *arg) {
  if (arg->kind == TD_KIND_DESCRIPTOR) {
    return region_of_descriptor(arg->as.descriptor, dtype_size(param->dtype));
  }
  if (arg->buffer) return region_of_bytes(arg->buffer, arg->buffer_bytes);
  return arg->as.pointer ? region_of_everything() : (region_t){0};
}

// Gives each argument that points into a temporary that temporary as its buffer, unless it has one.
static void bound_temporaries(const recording_t *recording, td_arg_t *args, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const temporary_t *temporary = find_temporary(recording, address_in_argument(&args[i]));
    if (!temporary || args[i].buffer) continue;
    span_t span = temporary->stand_in;
    args[i] = td_arg_within(args[i], (void *)span.start, (size_t)(span.end - span.start));
  }
}

static void add_use(task_t *task, region_t region, td_access_t access) {
  if (access == TD_ACCESS_NONE || !region.run || !device_launch_programs(&task->launch)) return;
  task->uses[task->use_count++] = (use_t){region, (access & TD_ACCESS_WRITE) != 0};
}

static td_status_t check_temporary(const temporary_t *temporary, const td_param_t *param,
                                   const td_arg_t *arg, td_error_t *error) {
  if (!temporary) return REJECT("the address is in no temporary of this graph");
  span_t span = temporary->stand_in;
  const region_t reached[] = {region_of_argument(param, arg),
                              region_of_bytes(arg->buffer, arg->buffer_bytes)};
  for (int i = 0; i < COUNT_OF(reached); ++i) {
    if (!reached[i].run || span_holds(span, reached[i].span)) continue;
    return REJECT("it reaches outside its temporary of %" PRId64 " bytes", span.end - span.start);
  }
  if (param->divisibility <= TEMPORARY_ALIGNMENT) return TD_OK;
  return REJECT("the kernel was compiled for an alignment of %d, but temporaries have %d",
                param->divisibility, TEMPORARY_ALIGNMENT);
}

static void add_reference(const recording_t *recording, task_t *task, size_t slot,
                          const temporary_t *temporary) {
  task->references[task->reference_count++] =
      (reference_t){(int32_t)slot, (int32_t)(temporary - recording->temporaries),
                    (int64_t)task->slots[slot] - temporary->stand_in.start};
}

// Fills in the task's uses and references. abi.h gives the order of the slots.
static td_status_t describe_memory(const recording_t *recording, task_t *task, const td_arg_t *args,
                                   size_t address_count, td_error_t *error) {
  const artifact_t *artifact = task->launch.artifact;
  bool is_checked = artifact_is_checked(artifact);
  size_t slot = 0, buffer_slot = task->launch.slot_count - (2 * address_count);
  for (size_t i = 0; i < artifact->param_count;
       slot += artifact_param_slots(&artifact->params[i++])) {
    const td_param_t *param = &artifact->params[i];
    if (param->kind == TD_KIND_SCALAR) continue;
    const void *address = address_in_argument(&args[i]);
    if (is_temporary(address)) {
      const temporary_t *temporary = find_temporary(recording, address);
      if (check_temporary(temporary, param, &args[i], error) != TD_OK) {
        return arguments_blame(artifact, i, error);
      }
      add_reference(recording, task, slot, temporary);
      if (is_checked) add_reference(recording, task, buffer_slot, temporary);
    }
    add_use(task, region_of_argument(param, &args[i]), param->access);
    buffer_slot += 2;
  }
  add_use(task, region_of_everything(), artifact->stray_access);
  return TD_OK;
}

static td_status_t make_task(const recording_t *recording, const device_launch_t *launch,
                             const td_arg_t *args, const char *label, task_t **out_task,
                             td_error_t *error) {
  size_t addresses = 0, references = 0;
  for (size_t i = 0; i < launch->artifact->param_count; ++i) {
    addresses += args[i].kind != TD_KIND_SCALAR;
    references += is_temporary(address_in_argument(&args[i])) ? 2 : 0;
  }
  size_t slots = launch->slot_count + 2, uses = addresses + (launch->artifact->stray_access != 0);
  size_t label_bytes = strlen(label) + 1;
  task_t *task = malloc(sizeof *task + (slots * sizeof(td_abi_slot_t)) + (uses * sizeof(use_t)) +
                        (references * sizeof(reference_t)) + label_bytes);
  if (!task) return error_out_of_memory(error);
  *task = (task_t){.launch = *launch, .number = recording->task_count};
  task->slots = memcpy(task + 1, launch->slots, launch->slot_count * sizeof(td_abi_slot_t));
  task->launch.slots = task->slots;
  task->uses = (use_t *)(task->slots + slots);
  task->references = (reference_t *)(task->uses + uses);
  task->label = memcpy(task->references + references, label, label_bytes);
  td_status_t status = describe_memory(recording, task, args, addresses, error);
  if (status == TD_OK) {
    *out_task = task;
  } else {
    free(task);
  }
  return status;
}

td_status_t launch_check_together(const device_launch_t *launch, int64_t resident_programs,
                                  td_error_t *error) {
  int64_t programs = (int64_t)device_launch_programs(launch);
  if (programs <= resident_programs) return TD_OK;
  return error_set(error, TD_UNSUPPORTED,
                   "the %" PRId64
                   " programs of kernel '%s' cannot start together: the device holds "
                   "%" PRId64,
                   programs, launch->artifact->entry, resident_programs);
}

td_status_t recording_add_task(recording_t *recording, td_kernel_t *kernel, td_grid_t grid,
                               const td_arg_t *args, size_t arg_count,
                               const td_task_options_t *options, td_error_t *error) {
  td_arg_t bounded[TD_ABI_MAX_SLOTS];
  if (arg_count && arg_count == kernel->artifact->param_count) {  // Or else it is refused below.
    args = memcpy(bounded, args, arg_count * sizeof *args);
    bound_temporaries(recording, bounded, arg_count);
  }
  td_abi_slot_t slots[TD_ABI_MAX_SLOTS];
  device_launch_t launch;
  RETURN_IF_ERROR(kernel_prepare_launch(kernel, grid, args, arg_count, slots, &launch, error));
  bool may_fail = false;
  if (device_launch_programs(&launch)) RETURN_IF_ERROR(limits_check(&launch, &may_fail, error));
  launch.together = options->together && device_launch_programs(&launch) > 1;
  if (launch.together) {
    const td_device_t *device = recording->device;
    int64_t most = 0;
    RETURN_IF_ERROR(
        device->ops->resident_programs(device->state, launch.artifact, launch.code, &most, error));
    RETURN_IF_ERROR(launch_check_together(&launch, most, error));
  }
  RETURN_IF_ERROR(make_room((void *)&recording->tasks, recording->task_count, sizeof(task_t *),
                            "launches", error));
  task_t *task = NULL;
  RETURN_IF_ERROR(
      make_task(recording, &launch, args, options->label ? options->label : "", &task, error));

  task->kernel = kernel;
  task->may_fail = may_fail;
  ++kernel->references;
  for (int32_t i = 0; i < task->reference_count; ++i) {
    temporary_t *temporary = &recording->temporaries[task->references[i].temporary];
    if (temporary->first_task < 0) temporary->first_task = task->number;
    temporary->last_task = task->number;
  }
  recording->tasks[recording->task_count++] = task;
  return TD_OK;
}

void recording_clear(recording_t *recording) {
  for (int32_t i = 0; i < recording->task_count; ++i) {
    td_kernel_destroy(recording->tasks[i]->kernel);
    free(recording->tasks[i]);
  }
  free((void *)recording->tasks);
  free(recording->temporaries);
}

void task_locate_error(const task_t *task, td_error_t *error) {
  if (!error) return;
  error_format(error, "%s\nin launch %d of the graph, of kernel '%s'%s%s", error->message,
               task->number, task->launch.artifact->entry, *task->label ? ": " : "", task->label);
}
