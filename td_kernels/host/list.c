#include "td_kernels/host/list.h"

#include <stdlib.h>

#include "base/dtype.h"
#include "base/numbers.h"

td_status_t list_read(td_device_t *device, td_stream_t *stream, list_t *list, td_error_t *error) {
  const td_tensor_t *tensor = list->tensor;
  if (!tensor_is_given(tensor)) return TD_OK;
  if (stream) RETURN_IF_ERROR(td_stream_synchronize(stream, error));
  int64_t count = 1;
  for (int axis = 0; axis < tensor->rank; ++axis) {
    if (tensor->shape[axis] == 0) return TD_OK;
    int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis];
    count += llabs(reach);
    list->origin -= min64(reach, 0);
  }
  size_t size = dtype_size(tensor->dtype);
  list->memory = reallocarray(NULL, (size_t)count, size);
  if (!list->memory) return error_out_of_memory(error);
  return td_memory_read(device, (const char *)tensor->data - ((size_t)list->origin * size),
                        list->memory, (size_t)count * size, error);
}

const void *list_element(const list_t *list, const int64_t *index) {
  const td_tensor_t *tensor = list->tensor;
  int64_t offset = list->origin;
  for (int axis = 0; axis < tensor->rank; ++axis)
    if (tensor->shape[axis] > 1) offset += index[axis] * tensor->strides[axis];
  return list->memory + ((size_t)offset * dtype_size(tensor->dtype));
}
