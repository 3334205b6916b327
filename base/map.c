#include "base/map.h"

#include <stdint.h>

typedef struct map_entry {
  const void *key, *value;
} entry_t;

// The entry that holds `key`, or the free one where it belongs.
static entry_t *find(const map_t *map, const void *key) {
  size_t slot = (size_t)(((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15ULL) >> 32);
  for (;; ++slot) {
    entry_t *entry = &map->entries[slot & (map->capacity - 1)];
    if (!entry->key || entry->key == key) return entry;
  }
}

static void grow(map_t *map) {
  map_t old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : 16;
  map->entries = ARENA_NEW(map->arena, entry_t, map->capacity);
  for (size_t i = 0; i < old.capacity; ++i)
    if (old.entries[i].key) *find(map, old.entries[i].key) = old.entries[i];
}

void *map_get(const map_t *map, const void *key) {
  return map->capacity ? (void *)find(map, key)->value : NULL;
}

void map_set(map_t *map, const void *key, const void *value) {
  if (2 * map->count >= map->capacity) grow(map);
  entry_t *entry = find(map, key);
  if (!entry->key) ++map->count;
  *entry = (entry_t){key, value};
}

void *map_record(map_t *map, const void *key, size_t size) {
  void *record = map_get(map, key);
  if (!record) {
    record = arena_alloc(map->arena, 1, size);
    map_set(map, key, record);
  }
  return record;
}
