// The kernel's entry in a code object's metadata note, which is MessagePack.
#ifndef TDKIT_SIM_AMD_METADATA_H
#define TDKIT_SIM_AMD_METADATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A position in a MessagePack document. `at` is NULL for a value that is absent or malformed, and
// every function passes that on.
typedef struct {
  const uint8_t *at, *end;
} metadata_t;

metadata_t metadata_field(metadata_t map, const char *key);
metadata_t metadata_element(metadata_t array, size_t index);
uint64_t metadata_number(metadata_t value);  // 0 if absent.
bool metadata_is(metadata_t value, const char *string);
bool metadata_begins(metadata_t value, const char *prefix);

#endif
