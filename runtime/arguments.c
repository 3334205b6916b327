#include "runtime/arguments.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/dtype.h"
#include "base/error.h"

td_status_t arguments_blame(const artifact_t *artifact, size_t index, td_error_t *error) {
  return REJECT("argument %zu ('%s') of kernel '%s': %s", index, artifact->params[index].name,
                artifact->entry, error ? error->message : "");
}

static const char *kind_name(td_kind_t kind) {
  switch (kind) {
    case TD_KIND_SCALAR: return "a scalar";
    case TD_KIND_POINTER: return "a pointer";
    case TD_KIND_DESCRIPTOR: return "a descriptor";
  }
  return "an unknown kind of argument";
}

static td_status_t flatten_scalar(const td_param_t *param, const td_arg_t *arg, td_abi_slot_t *slot,
                                  td_error_t *error) {
  bool is_float = dtype_is_float(arg->dtype);
  if (is_float != dtype_is_float(param->dtype)) {
    return REJECT("expected %s, got %s", dtype_name(param->dtype),
                  is_float ? "a floating-point number" : "an integer");
  }
  if (is_float) {
    *slot = dtype_encode_float(param->dtype, arg->as.real);
    return TD_OK;
  }
  int64_t value = arg->as.integer;
  if (!dtype_holds_int(param->dtype, value)) {
    return REJECT("%" PRId64 " does not fit %s", value, dtype_name(param->dtype));
  }
  if (param->divisibility > 1 && value % param->divisibility) {
    return REJECT("the kernel was compiled for a multiple of %d, got %" PRId64, param->divisibility,
                  value);
  }
  *slot = (td_abi_slot_t)dtype_decode_int(param->dtype, (uint64_t)value);
  return TD_OK;
}

static td_status_t flatten_address(const td_param_t *param, td_dtype_t dtype, const void *address,
                                   td_abi_slot_t *slot, td_error_t *error) {
  if (dtype != TD_DTYPE_ANY && dtype != param->dtype) {
    return REJECT("expected %s elements, got %s", dtype_name(param->dtype),
                  dtype_name(dtype) ? dtype_name(dtype) : "an unknown type");
  }
  size_t alignment = dtype_size(param->dtype);
  if ((size_t)param->divisibility > alignment) alignment = (size_t)param->divisibility;
  if ((uintptr_t)address % alignment) {
    return REJECT("the address %p is not aligned to %zu bytes", address, alignment);
  }
  *slot = (uintptr_t)address;
  return TD_OK;
}

static td_status_t flatten_descriptor(const td_param_t *param, const td_arg_t *arg,
                                      td_abi_slot_t *slots, td_error_t *error) {
  const td_descriptor_t *descriptor = arg->as.descriptor;
  int rank = param->rank;
  if (!descriptor) return REJECT("the descriptor is NULL");
  if (descriptor->rank != rank) return REJECT("expected rank %d, got %d", rank, descriptor->rank);
  if (descriptor->pad_with_nan && !dtype_is_float(param->dtype)) {
    return REJECT("%s elements cannot be padded with NaN", dtype_name(param->dtype));
  }
  for (int axis = 0; axis < rank; ++axis) {
    int64_t extent = descriptor->shape[axis];
    if (extent < 0 || extent > INT32_MAX) {
      return REJECT("extent %d is %" PRId64 ", outside 0 to 2^31 - 1", axis, extent);
    }
    slots[1 + axis] = (td_abi_slot_t)extent;
    slots[1 + rank + axis] = (td_abi_slot_t)descriptor->strides[axis];
  }
  slots[1 + (2 * rank)] = descriptor->pad_with_nan;
  return flatten_address(param, arg->dtype, descriptor->base, slots, error);
}

static td_status_t flatten(const td_param_t *param, const td_arg_t *arg, td_abi_slot_t *slots,
                           td_error_t *error) {
  if (arg->kind != param->kind) {
    return REJECT("expected %s, got %s", kind_name(param->kind), kind_name(arg->kind));
  }
  if (arg->kind == TD_KIND_SCALAR) return flatten_scalar(param, arg, slots, error);
  if (arg->kind == TD_KIND_DESCRIPTOR) return flatten_descriptor(param, arg, slots, error);
  return flatten_address(param, arg->dtype, arg->as.pointer, slots, error);
}

static td_status_t flatten_buffer(const td_arg_t *arg, td_abi_slot_t *slots, td_error_t *error) {
  if (address_in_argument(arg) && !arg->buffer) {
    return REJECT(
        "the kernel is checked, so it needs the extent of the buffer, not just an address");
  }
  slots[0] = (uintptr_t)arg->buffer;
  slots[1] = arg->buffer_bytes;
  return TD_OK;
}

td_status_t arguments_flatten(const artifact_t *artifact, const td_arg_t *args, size_t arg_count,
                              td_abi_slot_t *slots, size_t *out_slot_count, td_error_t *error) {
  if (arg_count != artifact->param_count) {
    return REJECT("kernel '%s' takes %zu arguments, got %zu", artifact->entry,
                  artifact->param_count, arg_count);
  }
  size_t used = 0;
  for (size_t i = 0; i < arg_count; ++i) {
    const td_param_t *param = &artifact->params[i];
    if (flatten(param, &args[i], slots + used, error) != TD_OK)
      return arguments_blame(artifact, i, error);
    used += artifact_param_slots(param);
  }
  bool is_checked = artifact_is_checked(artifact);
  for (size_t i = 0; is_checked && i < arg_count; ++i) {
    if (args[i].kind == TD_KIND_SCALAR) continue;
    if (flatten_buffer(&args[i], slots + used, error) != TD_OK)
      return arguments_blame(artifact, i, error);
    used += 2;
  }
  *out_slot_count = used;
  return TD_OK;
}

// Names the value in slot number `slot` of the parameter `param`, for a message: "stride 1".
static void name_part(const td_param_t *param, int slot, char *name, size_t size) {
  if (slot == 0) {
    (void)snprintf(name, size, "its %s", param->kind == TD_KIND_SCALAR ? "value" : "address");
  } else if (slot <= 2 * param->rank) {
    (void)snprintf(name, size, "%s %d", slot <= param->rank ? "extent" : "stride",
                   (slot - 1) % param->rank);
  } else {
    (void)snprintf(name, size, "its NaN-padding flag");
  }
}

static td_status_t report_precondition(const artifact_t *artifact,
                                       const artifact_precondition_t *broken, int64_t value,
                                       td_error_t *error) {
  size_t index = 0, slot = broken->slot;
  while (slot >= artifact_param_slots(&artifact->params[index])) {
    slot -= artifact_param_slots(&artifact->params[index++]);
  }
  char part[32];
  name_part(&artifact->params[index], (int)slot, part, sizeof part);
  if (value < broken->min || value > broken->max) {
    error_format(error, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64 ": %s", part, value,
                 broken->min, broken->max, broken->reason);
  } else {
    error_format(error, "%s is %" PRId64 ", not a multiple of %" PRId64 ": %s", part, value,
                 broken->multiple_of, broken->reason);
  }
  return arguments_blame(artifact, index, error);
}

td_status_t arguments_check_preconditions(const artifact_t *artifact, const td_abi_slot_t *slots,
                                          td_error_t *error) {
  for (size_t i = 0; i < artifact->precondition_count; ++i) {
    const artifact_precondition_t *precondition = &artifact->preconditions[i];
    int64_t value = (int64_t)slots[precondition->slot];
    if (value < precondition->min || value > precondition->max ||
        (precondition->multiple_of > 1 && value % precondition->multiple_of)) {
      return report_precondition(artifact, precondition, value, error);
    }
  }
  return TD_OK;
}
