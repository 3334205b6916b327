#include "sim/ascend/memory.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "sim/ascend/matrix.h"

enum { ALIGNMENT = 512 };

typedef struct allocation {
  struct allocation *next;
  void *data;
  size_t bytes;
  npu_region_t region;
} allocation_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation_t *allocations;

// The link to the allocation that holds the range, or to the list's end.
static allocation_t **link_to(const void *address, size_t bytes) {
  allocation_t **link = &allocations;
  for (; *link; link = &(*link)->next) {
    uintptr_t offset = (uintptr_t)address - (uintptr_t)(*link)->data;
    if (offset < (*link)->bytes && bytes <= (*link)->bytes - offset) break;
  }
  return link;
}

void *npu_memory_allocate(size_t bytes) {
  void *data = NULL;
  allocation_t *allocation = malloc(sizeof *allocation);
  if (!allocation || posix_memalign(&data, ALIGNMENT, bytes) != 0) {
    free(allocation);
    return NULL;
  }
  npu_poison(data, bytes);
  pthread_mutex_lock(&lock);
  *allocation = (allocation_t){allocations, data, bytes, NPU_WORKSPACE};
  allocations = allocation;
  pthread_mutex_unlock(&lock);
  return data;
}

bool npu_memory_release(void *address) {
  pthread_mutex_lock(&lock);
  allocation_t **link = link_to(address, 0);
  allocation_t *allocation = *link;
  bool found = allocation && allocation->data == address;
  if (found) {
    *link = allocation->next;
    free(allocation->data);
    free(allocation);
  }
  pthread_mutex_unlock(&lock);
  return found;
}

size_t npu_memory_size(const void *address) {
  pthread_mutex_lock(&lock);
  const allocation_t *allocation = *link_to(address, 0);
  size_t bytes = allocation && allocation->data == address ? allocation->bytes : 0;
  pthread_mutex_unlock(&lock);
  return bytes;
}

npu_region_t npu_memory_find(const void *address, size_t bytes) {
  pthread_mutex_lock(&lock);
  const allocation_t *allocation = *link_to(address, bytes);
  npu_region_t region = allocation ? allocation->region : NPU_UNMAPPED;
  pthread_mutex_unlock(&lock);
  return region;
}

bool npu_memory_initialise(const void *address, size_t bytes) {
  pthread_mutex_lock(&lock);
  allocation_t *allocation = *link_to(address, bytes);
  if (allocation) allocation->region = NPU_TENSOR;
  pthread_mutex_unlock(&lock);
  return allocation != NULL;
}
