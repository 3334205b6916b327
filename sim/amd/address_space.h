// The memory that kernels may touch. A device address is the host address of the same byte.
#ifndef TDKIT_SIM_AMD_ADDRESS_SPACE_H
#define TDKIT_SIM_AMD_ADDRESS_SPACE_H

#include <stddef.h>
#include <stdint.h>

#include "sim/amd/finding.h"
#include "sim/common/footprint.h"

typedef enum { REGION_ALLOCATED, REGION_REGISTERED, REGION_READ_ONLY } region_kind_t;

typedef struct {
  uint8_t *base;
  size_t bytes;
  region_kind_t kind;
} region_t;

// All zeros is empty. Regions may overlap.
typedef struct {
  region_t *regions;
  size_t count, capacity;
  size_t recent;           // The region of the latest hit, where the next search starts.
  footprint_t *footprint;  // During a launch, it gets each access to memory that can be written.
} address_space_t;

// False if memory runs out.
bool address_space_add(address_space_t *space, region_t region);

// False if no region of that kind begins at `base`.
bool address_space_remove(address_space_t *space, const void *base, region_kind_t kind);

// The bytes at `address`, or NULL unless one region holds them all.
uint8_t *address_space_find(address_space_t *space, uint64_t address, size_t bytes, bool to_write);

// Reports an access that `address_space_find` refused, relative to the nearest region.
void address_space_report(const address_space_t *space, uint64_t address, size_t bytes,
                          finding_t *finding);

#endif
