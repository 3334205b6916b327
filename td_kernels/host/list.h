// A tensor that the host has to look into, such as a page table, copied from the device.
#ifndef TDKIT_TD_KERNELS_HOST_LIST_H
#define TDKIT_TD_KERNELS_HOST_LIST_H

#include "td_kernels/host/tensor.h"

typedef struct {
  const td_tensor_t *tensor;
  char *memory;    // The caller frees it.
  int64_t origin;  // Where element 0 is: strides may be negative.
} list_t;

// Waits for `stream`, unless that is NULL. Does nothing if the tensor is not given.
td_status_t list_read(td_device_t *device, td_stream_t *stream, list_t *list, td_error_t *error);

// `index` has an entry for each axis. Axes of size 1 broadcast.
const void *list_element(const list_t *list, const int64_t *index);

// For i32, of rank 1 or 2.
static inline int64_t list_at(const list_t *list, int64_t row, int64_t column) {
  return *(const int32_t *)list_element(list, (int64_t[TD_MAX_RANK]){row, column});
}

#endif  // TDKIT_TD_KERNELS_HOST_LIST_H
