#include "test/unit/runtime/mixer.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
  return hash ^ (hash >> 29);
}

__attribute__((visibility("default"))) void td_kernel_main(const td_abi_call_t *call, int32_t x,
                                                           int32_t y, int32_t z) {
  (void)y, (void)z;
  mixer_slots_t slots;
  memcpy(&slots, call->slots, sizeof slots);
  __atomic_fetch_add((int *)slots.counter, 1, __ATOMIC_RELAXED);
  if (slots.flags & MIXER_FAILS) {
    call->host->fail(call, "mixer.py", MIXER_LINE, "it was told to");
    return;
  }
  uint64_t hash = mix((uint64_t)slots.salt, slots.extra ? *slots.extra : 0);
  const mixer_view_t *source = &slots.source, *target = &slots.target;
  for (int64_t i = 0; i < mixer_count(source->shape); ++i) {
    hash = mix(hash, (uint8_t)source->base[mixer_offset(source->shape, source->strides, i)]);
  }
  for (int64_t i = x; i < mixer_count(target->shape); i += call->grid[0]) {
    uint16_t *element = (uint16_t *)target->base + mixer_offset(target->shape, target->strides, i);
    *element = (uint16_t)mix(hash + (uint64_t)i, slots.flags & MIXER_OVERWRITES ? 0 : *element);
  }
}
