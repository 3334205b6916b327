// Device memory.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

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

// A copy has the same address modulo this as the original, since kernels are specialised on that.
enum { KEPT_ALIGNMENT = 16 };
enum { CHUNK_BYTES = 1 << 20, LINE_BYTES = 64 };

// A td_memory_map that had to make a copy. Only the bytes that kernels change are copied back,
// since the others may be read-only, or another thread may be writing them.
typedef struct mapping_t {
  struct mapping_t *next;
  const td_device_t *device;
  char *allocation, *copy;
  size_t bytes;
  char original[];  // What the copy held at first.
} mapping_t;

static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;
static mapping_t *mappings;

static void free_mapping(td_device_t *device, mapping_t *mapping) {
  td_memory_free(device, mapping->allocation);
  free(mapping);
}

static td_status_t map_as_copy(td_device_t *device, const void *host, size_t bytes,
                               void **out_address, td_error_t *error) {
  mapping_t *mapping = bytes <= SIZE_MAX / 2 ? malloc(sizeof *mapping + bytes) : NULL;
  if (!mapping) return error_out_of_memory(error);
  size_t offset = (uintptr_t)host % KEPT_ALIGNMENT;
  void *allocation = NULL;
  td_status_t status = td_memory_allocate(device, offset + bytes, &allocation, error);
  *mapping = (mapping_t){.device = device, .bytes = bytes};
  if (status == TD_OK) {
    mapping->allocation = allocation;
    mapping->copy = mapping->allocation + offset;
    memcpy(mapping->original, host, bytes);
    status = td_memory_write(device, mapping->copy, mapping->original, bytes, error);
  }
  if (status != TD_OK) {
    free_mapping(device, mapping);
    return status;
  }
  *out_address = mapping->copy;
  pthread_mutex_lock(&mappings_lock);
  mapping->next = mappings;
  mappings = mapping;
  pthread_mutex_unlock(&mappings_lock);
  return TD_OK;
}

// Removes the mapping at `copy` from the list and returns it; NULL if there is none.
static mapping_t *take_mapping(const td_device_t *device, const void *copy) {
  pthread_mutex_lock(&mappings_lock);
  mapping_t **link = &mappings;
  while (*link && ((*link)->device != device || (*link)->copy != copy)) link = &(*link)->next;
  mapping_t *mapping = *link;
  if (mapping) *link = mapping->next;
  pthread_mutex_unlock(&mappings_lock);
  return mapping;
}

static size_t at_most(size_t bytes, size_t limit) { return bytes < limit ? bytes : limit; }

static void apply_changes(char *host, const char *before, const char *after, size_t bytes) {
  for (size_t line = 0; line < bytes; line += LINE_BYTES) {
    size_t end = at_most(line + LINE_BYTES, bytes);
    if (memcmp(before + line, after + line, end - line) == 0) continue;
    for (size_t i = line; i < end; ++i) {
      if (before[i] != after[i]) host[i] = after[i];
    }
  }
}

static td_status_t copy_back(td_device_t *device, const mapping_t *mapping, char *host,
                             size_t bytes, td_error_t *error) {
  REJECT_IF_NULL(host);
  if (bytes > mapping->bytes) {
    return REJECT("td_memory_unmap: %zu bytes were mapped, not %zu", mapping->bytes, bytes);
  }
  char *chunk = malloc(at_most(bytes, CHUNK_BYTES));
  td_status_t status = chunk ? TD_OK : error_out_of_memory(error);
  for (size_t done = 0; done < bytes && status == TD_OK; done += CHUNK_BYTES) {
    size_t count = at_most(bytes - done, CHUNK_BYTES);
    status = td_memory_read(device, mapping->copy + done, chunk, count, error);
    if (status == TD_OK) apply_changes(host + done, mapping->original + done, chunk, count);
  }
  free(chunk);
  return status;
}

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
  return map_as_copy(device, host, bytes, out_address, error);
}

td_status_t td_memory_unmap(td_device_t *device, void *host, size_t bytes, void *address,
                            bool was_written, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!bytes || !device_has_queues(device)) return TD_OK;
  REJECT_IF_NULL(address);
  if (device->ops->unmap) return device->ops->unmap(device->state, host, error);
  mapping_t *mapping = take_mapping(device, address);
  if (!mapping) return REJECT("%s: nothing is mapped at %p", __func__, address);
  td_status_t status = was_written ? copy_back(device, mapping, host, bytes, error) : TD_OK;
  free_mapping(device, mapping);
  return status;
}
