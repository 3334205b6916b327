#ifndef TDKIT_BASE_HASH_H
#define TDKIT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

// XXH64 with the seed 0. Artifacts store it, so it cannot change.
__attribute__((nonnull)) uint64_t hash_bytes(const void *bytes, size_t size);

#endif  // TDKIT_BASE_HASH_H
