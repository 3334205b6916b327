// A hash map from addresses to addresses. It cannot be iterated, so that no output depends on
// where things were allocated.
#ifndef TDKIT_BASE_MAP_H
#define TDKIT_BASE_MAP_H

#include "base/arena.h"

// `(map_t){arena}` is an empty map.
typedef struct {
  arena_t *arena;
  struct map_entry *entries;
  size_t count, capacity;
} map_t;

// NULL if `key` has no value. Keys are never NULL.
void *map_get(const map_t *map, const void *key);
void map_set(map_t *map, const void *key, const void *value);

// The record under `key`, made of zeros on first use. It never moves.
#define MAP_RECORD(map, key, type) ((type *)map_record(map, key, sizeof(type)))
void *map_record(map_t *map, const void *key, size_t size);

#endif
