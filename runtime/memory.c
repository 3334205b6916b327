// Device memory.
#include "runtime/handles.h"

td_status_t td_memory_allocate(td_device_t *device, size_t bytes, void **out_address,
                               td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  REJECT_IF_NULL(out_address);
  return device->ops->allocate(device->state, bytes ? bytes : 1, out_address, error);
}

void td_memory_free(td_device_t *device, void *address) {
  if (address && device_is_open(device)) device->ops->free(device->state, address);
}

td_status_t td_memory_write(td_device_t *device, void *address, const void *host, size_t bytes,
                            td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!bytes) return TD_OK;
  REJECT_IF_NULL(address);
  REJECT_IF_NULL(host);
  return device->ops->write(device->state, address, host, bytes, error);
}

td_status_t td_memory_read(td_device_t *device, const void *address, void *host, size_t bytes,
                           td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!bytes) return TD_OK;
  REJECT_IF_NULL(address);
  REJECT_IF_NULL(host);
  return device->ops->read(device->state, address, host, bytes, error);
}

// A copy keeps the original's offset from this boundary, since kernels are specialised on it.
enum { KEPT_ALIGNMENT = 16 };

td_status_t td_memory_map(td_device_t *device, void *host, size_t bytes, void **out_address,
                          td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  REJECT_IF_NULL(out_address);
  if (bytes) REJECT_IF_NULL(host);
  if (!bytes || !device_has_queues(device)) {
    *out_address = host;
    return TD_OK;
  }
  if (device->ops->map) return device->ops->map(device->state, host, bytes, out_address, error);
  size_t offset = (uintptr_t)host % KEPT_ALIGNMENT;
  void *copy = NULL;
  RETURN_IF_ERROR(td_memory_allocate(device, offset + bytes, &copy, error));
  td_status_t status = td_memory_write(device, (char *)copy + offset, host, bytes, error);
  if (status != TD_OK) {
    td_memory_free(device, copy);
    return status;
  }
  *out_address = (char *)copy + offset;
  return TD_OK;
}

td_status_t td_memory_unmap(td_device_t *device, void *host, size_t bytes, void *address,
                            bool was_written, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!bytes || !device_has_queues(device)) return TD_OK;
  REJECT_IF_NULL(address);
  if (device->ops->unmap) return device->ops->unmap(device->state, host, error);
  td_status_t status = was_written ? td_memory_read(device, address, host, bytes, error) : TD_OK;
  td_memory_free(device, (char *)address - ((uintptr_t)host % KEPT_ALIGNMENT));
  return status;
}
