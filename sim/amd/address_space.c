#include "sim/amd/address_space.h"

#include <inttypes.h>
#include <stdlib.h>

bool address_space_add(address_space_t *space, region_t region) {
  if (space->count == space->capacity) {
    size_t capacity = (2 * space->capacity) + 16;
    region_t *regions = realloc(space->regions, capacity * sizeof *regions);
    if (!regions) return false;
    space->regions = regions;
    space->capacity = capacity;
  }
  space->regions[space->count++] = region;
  return true;
}

bool address_space_remove(address_space_t *space, const void *base, region_kind_t kind) {
  for (size_t i = space->count; i-- > 0;) {
    if (space->regions[i].base != base || space->regions[i].kind != kind) continue;
    space->regions[i] = space->regions[--space->count];
    space->recent = 0;
    return true;
  }
  return false;
}

uint8_t *address_space_find(address_space_t *space, uint64_t address, size_t bytes, bool to_write) {
  for (size_t tried = 0; tried < space->count; ++tried) {
    const region_t *region = &space->regions[space->recent];
    uint64_t offset = address - (uintptr_t)region->base;
    if (offset < region->bytes && bytes <= region->bytes - offset &&
        !(to_write && region->kind == REGION_READ_ONLY)) {
      if (space->footprint && region->kind != REGION_READ_ONLY)
        footprint_add(space->footprint, address, bytes, to_write);
      return region->base + offset;
    }
    space->recent = (space->recent + 1) % space->count;
  }
  return NULL;
}

static uint64_t distance(const region_t *region, uint64_t address) {
  uint64_t base = (uintptr_t)region->base;
  if (address < base) return base - address;
  return address - base < region->bytes ? 0 : address - base - region->bytes;
}

void address_space_report(const address_space_t *space, uint64_t address, size_t bytes,
                          finding_t *finding) {
  region_t nearest = {0};
  for (size_t i = 0; i < space->count; ++i)
    if (distance(&space->regions[i], address) < distance(&nearest, address))
      nearest = space->regions[i];
  if (!nearest.base) {
    finding_report(finding, "stray address: %zu bytes at 0x%" PRIx64, bytes, address);
    return;
  }
  finding_report(finding,
                 "stray address: %zu bytes at 0x%" PRIx64 ", which is offset %" PRId64
                 " of the nearest %s (%zu bytes)",
                 bytes, address, (int64_t)(address - (uintptr_t)nearest.base),
                 nearest.kind == REGION_READ_ONLY ? "read-only region" : "allocation",
                 nearest.bytes);
}
