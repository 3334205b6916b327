// The simulated device's global memory: host memory, with a list of the ranges that belong to it.
// Safe for concurrent use.
#ifndef SIM_ASCEND_MEMORY_H
#define SIM_ASCEND_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
  NPU_UNMAPPED,
  NPU_WORKSPACE,  // Never written by the host, so the kernel may leave anything there.
  NPU_TENSOR,
} npu_region_t;

// Returns poisoned memory, or NULL.
void *npu_memory_allocate(size_t bytes);
bool npu_memory_release(void *address);

// The bytes of the allocation that begins at `address`, or 0.
size_t npu_memory_size(const void *address);

// The kind of allocation that holds all of the range; NPU_UNMAPPED if no one allocation does.
npu_region_t npu_memory_find(const void *address, size_t bytes);

// Notes that the host writes to the range. Fails if that is unmapped.
bool npu_memory_initialise(const void *address, size_t bytes);

#endif  // SIM_ASCEND_MEMORY_H
