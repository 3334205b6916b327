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

// A copy keeps the original's offset from this boundary, since kernels are specialised on it.
enum { KEPT_ALIGNMENT = 16 };
enum { CHUNK_BYTES = 1 << 20, LINE_BYTES = 64 };

// Host memory that is lent as a copy. Only the bytes that kernels change are brought back, since
// the others may be read-only, or another thread may be writing them.
typedef struct loan_t {
  struct loan_t *next;
  const td_device_t *device;
  char *allocation, *copy;
  size_t bytes;
  char original[];  // What the copy held at first.
} loan_t;

static pthread_mutex_t loans_lock = PTHREAD_MUTEX_INITIALIZER;
static loan_t *loans;

static void end_loan(td_device_t *device, loan_t *loan) {
  td_memory_free(device, loan->allocation);
  free(loan);
}

static td_status_t lend_copy(td_device_t *device, const void *host, size_t bytes,
                             void **out_address, td_error_t *error) {
  loan_t *loan = bytes <= SIZE_MAX / 2 ? malloc(sizeof *loan + bytes) : NULL;
  if (!loan) return error_out_of_memory(error);
  size_t offset = (uintptr_t)host % KEPT_ALIGNMENT;
  void *allocation = NULL;
  td_status_t status = td_memory_allocate(device, offset + bytes, &allocation, error);
  *loan = (loan_t){.device = device, .bytes = bytes};
  if (status == TD_OK) {
    loan->allocation = allocation;
    loan->copy = loan->allocation + offset;
    memcpy(loan->original, host, bytes);
    status = td_memory_write(device, loan->copy, loan->original, bytes, error);
  }
  if (status != TD_OK) {
    end_loan(device, loan);
    return status;
  }
  *out_address = loan->copy;
  pthread_mutex_lock(&loans_lock);
  loan->next = loans;
  loans = loan;
  pthread_mutex_unlock(&loans_lock);
  return TD_OK;
}

// Removes it from the list. NULL if there is none.
static loan_t *take_loan(const td_device_t *device, const void *copy) {
  pthread_mutex_lock(&loans_lock);
  loan_t **link = &loans;
  while (*link && ((*link)->device != device || (*link)->copy != copy)) link = &(*link)->next;
  loan_t *loan = *link;
  if (loan) *link = loan->next;
  pthread_mutex_unlock(&loans_lock);
  return loan;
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

static td_status_t bring_back(td_device_t *device, const loan_t *loan, char *host, size_t bytes,
                              td_error_t *error) {
  REJECT_IF_NULL(host);
  if (bytes > loan->bytes) {
    return REJECT("td_memory_unmap: %zu bytes were mapped, not %zu", loan->bytes, bytes);
  }
  char *chunk = malloc(at_most(bytes, CHUNK_BYTES));
  td_status_t status = chunk ? TD_OK : error_out_of_memory(error);
  for (size_t done = 0; done < bytes && status == TD_OK; done += CHUNK_BYTES) {
    size_t count = at_most(bytes - done, CHUNK_BYTES);
    status = td_memory_read(device, loan->copy + done, chunk, count, error);
    if (status == TD_OK) apply_changes(host + done, loan->original + done, chunk, count);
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
  return lend_copy(device, host, bytes, out_address, error);
}

td_status_t td_memory_unmap(td_device_t *device, void *host, size_t bytes, void *address,
                            bool was_written, td_error_t *error) {
  RETURN_IF_ERROR(device_require_open(device, error));
  if (!bytes || !device_has_queues(device)) return TD_OK;
  REJECT_IF_NULL(address);
  if (device->ops->unmap) return device->ops->unmap(device->state, host, error);
  loan_t *loan = take_loan(device, address);
  if (!loan) return REJECT("%s: nothing is mapped at %p", __func__, address);
  td_status_t status = was_written ? bring_back(device, loan, host, bytes, error) : TD_OK;
  end_loan(device, loan);
  return status;
}
