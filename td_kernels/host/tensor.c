#include "td_kernels/host/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/numbers.h"
#include "base/text.h"

enum { NZ_ROW_MULTIPLE = 16 };

// Gives `axis` the stride `*elements`, which then grows to cover `count` steps of it.
static bool lay_out(td_tensor_t *tensor, int axis, int64_t count, int64_t *elements) {
  tensor->strides[axis] = *elements;
  return !__builtin_mul_overflow(*elements, count, elements);
}

static bool lay_out_dense(td_tensor_t *tensor, int64_t *elements) {
  int axis = tensor->rank - 1;
  *elements = 1;
  if (tensor->layout == TD_LAYOUT_NZ) {
    *elements = NZ_GROUP_BYTES / (int64_t)td_dtype_size(tensor->dtype);
    int64_t groups = ceil_div(tensor->shape[axis], *elements);
    if (axis == 0 ||
        !lay_out(tensor, axis - 1, round_up(tensor->shape[axis - 1], NZ_ROW_MULTIPLE), elements) ||
        !lay_out(tensor, axis, groups, elements))
      return false;
    axis -= 2;
  }
  for (; axis >= 0; --axis)
    if (!lay_out(tensor, axis, tensor->shape[axis], elements)) return false;
  return true;
}

td_tensor_t td_dense_tensor(void *data, td_dtype_t dtype, td_layout_t layout, int32_t rank,
                            const int64_t *shape, size_t *out_bytes) {
  td_tensor_t tensor = {data, dtype, layout, rank};
  bool valid = shape && rank >= 1 && rank <= TD_MAX_RANK && td_dtype_size(dtype) != 0;
  for (int axis = 0; valid && axis < rank; ++axis) {
    tensor.shape[axis] = shape[axis];
    valid = shape[axis] >= 0 && shape[axis] <= INT32_MAX;
  }
  int64_t size = 0;
  valid = valid && lay_out_dense(&tensor, &size) &&
          !__builtin_mul_overflow(size, td_dtype_size(dtype), &size);
  if (out_bytes) *out_bytes = valid ? (size_t)size : 0;
  return valid ? tensor : (td_tensor_t){.rank = -1};
}

static td_status_t check_size(const expectation_t *expected, int axis, td_error_t *error) {
  int64_t size = expected->tensor->shape[axis];
  int64_t wanted = expected->shape[axis];
  if (size < 0 || size > MAX_LENGTH)
    return REJECT("%s must have a %s from 0 to %d, not %" PRId64, expected->name,
                  expected->axes[axis], MAX_LENGTH, size);
  bool broadcasts = expected->flags & TENSOR_BROADCASTS;
  bool may_exceed = expected->flags & TENSOR_MAY_EXCEED && axis >= expected->tensor->rank - 2;
  if (wanted == ANY_SIZE || size == wanted || (broadcasts && size == 1) ||
      (may_exceed && size > wanted))
    return TD_OK;
  return REJECT("%s must have %s %s%" PRId64 "%s, not %" PRId64, expected->name,
                expected->axes[axis], may_exceed ? "at least " : "", wanted,
                broadcasts && wanted != 1 ? " or 1" : "", size);
}

static td_status_t check_shape(const expectation_t *expected, td_error_t *error) {
  int rank = 0;
  while (expected->axes[rank]) ++rank;
  if (expected->tensor->rank != rank)
    return REJECT("%s must have rank %d, not %d", expected->name, rank, expected->tensor->rank);
  for (int axis = 0; axis < rank; ++axis) RETURN_IF_ERROR(check_size(expected, axis, error));
  return TD_OK;
}

static td_status_t check_dtype(const expectation_t *expected, td_error_t *error) {
  const char *actual = td_dtype_name(expected->tensor->dtype);
  if (actual && expected->dtypes & (1U << expected->tensor->dtype)) return TD_OK;
  text_t names = {0};
  for (td_dtype_t dtype = DTYPE_LAST; dtype >= TD_DTYPE_I1; --dtype)
    if (expected->dtypes & (1U << dtype))
      text_printf(&names, "%s%s", names.size ? " or " : "", td_dtype_name(dtype));
  error_format(error, "%s must have dtype %s, not %s", expected->name, text_string(&names),
               actual ? actual : "an unknown one");
  text_free(&names);
  return TD_INVALID_ARGUMENT;
}

static td_status_t check_memory(const expectation_t *expected, td_error_t *error) {
  const td_tensor_t *tensor = expected->tensor;
  const char *name = expected->name;
  bool may_be_nz = expected->flags & TENSOR_MAY_BE_NZ;
  if (tensor->layout != TD_LAYOUT_STRIDED && (tensor->layout != TD_LAYOUT_NZ || !may_be_nz))
    return REJECT("%s cannot have layout %d", name, tensor->layout);
  for (int axis = 0; axis < tensor->rank; ++axis)
    if (tensor->shape[axis] == 0) return TD_OK;
  if (!tensor->data) return REJECT("%s has no data", name);
  if ((uintptr_t)tensor->data % td_dtype_size(tensor->dtype) != 0)
    return REJECT("%s is not aligned to its elements", name);
  for (int axis = 0; axis < tensor->rank && expected->flags & TENSOR_WRITTEN; ++axis)
    if (tensor->shape[axis] > 1 && tensor->strides[axis] == 0)
      return REJECT("%s is written, so it cannot have a stride of 0", name);
  return TD_OK;
}

td_status_t tensor_check(const expectation_t *expected, size_t count, td_error_t *error) {
  for (; count > 0; --count, ++expected) {
    if (!expected->tensor || !tensor_is_given(expected->tensor)) {
      if (!(expected->flags & TENSOR_REQUIRED)) continue;
      return REJECT("%s is missing", expected->name);
    }
    RETURN_IF_ERROR(check_shape(expected, error));
    RETURN_IF_ERROR(check_dtype(expected, error));
    RETURN_IF_ERROR(check_memory(expected, error));
  }
  return TD_OK;
}

td_tensor_t tensor_with_unit_axis(td_tensor_t tensor, int axis) {
  if (!tensor_is_given(&tensor)) return tensor;
  size_t moved = (size_t)(tensor.rank++ - axis) * sizeof(int64_t);
  memmove(tensor.shape + axis + 1, tensor.shape + axis, moved);
  memmove(tensor.strides + axis + 1, tensor.strides + axis, moved);
  tensor.shape[axis] = 1;
  tensor.strides[axis] = 0;
  return tensor;
}

td_tensor_t tensor_swap_axes(td_tensor_t tensor, int first, int second) {
  td_tensor_t swapped = tensor;
  swapped.shape[first] = tensor.shape[second];
  swapped.shape[second] = tensor.shape[first];
  swapped.strides[first] = tensor.strides[second];
  swapped.strides[second] = tensor.strides[first];
  return swapped;
}
