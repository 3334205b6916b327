#include "base/arena.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0, GRAIN_BYTES = 1 };  // A chunk for each allocation, so that overruns show.
#else
enum { CHUNK_BYTES = 64 * 1024, GRAIN_BYTES = sizeof(max_align_t) };
#endif

typedef struct chunk {
  struct chunk *previous;
  size_t used, capacity;
  max_align_t data[];
} chunk_t;

struct arena {
  chunk_t *volatile newest;  // Volatile, because it is read after longjmp.
  jmp_buf exhausted;
};

static void release(arena_t *arena) {
  while (arena->newest) {
    chunk_t *chunk = arena->newest;
    arena->newest = chunk->previous;
    free(chunk);
  }
}

bool arena_run(void (*work)(arena_t *arena, void *data), void *data) {
  arena_t arena = {0};
  if (setjmp(arena.exhausted)) {
    release(&arena);
    return false;
  }
  work(&arena, data);
  release(&arena);
  return true;
}

void *arena_alloc(arena_t *arena, size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
    longjmp(arena->exhausted, 1);
  bytes = (size_t)round_up((int64_t)bytes, GRAIN_BYTES);

  chunk_t *chunk = arena->newest;
  if (!chunk || chunk->capacity - chunk->used < bytes) {
    size_t capacity = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    chunk = malloc(sizeof(chunk_t) + capacity);
    if (!chunk) longjmp(arena->exhausted, 1);
    *chunk = (chunk_t){.previous = arena->newest, .capacity = capacity};
    arena->newest = chunk;
  }
  void *memory = (char *)chunk->data + chunk->used;
  chunk->used += bytes;
  return memset(memory, 0, bytes);
}

char *arena_vformat(arena_t *arena, const char *format, va_list args) {
  va_list measured;
  va_copy(measured, args);
  size_t size = (size_t)max64(vsnprintf(NULL, 0, format, measured), 0) + 1;
  va_end(measured);
  char *text = arena_alloc(arena, size, 1);
  (void)vsnprintf(text, size, format, args);
  return text;
}

char *arena_format(arena_t *arena, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *text = arena_vformat(arena, format, args);
  va_end(args);
  return text;
}

void *vec_make_room(arena_t *arena, void *elements, int count, int *capacity, size_t size) {
  if (count < *capacity) return elements;
  *capacity = count < 4 ? 8 : 2 * count;
  void *grown = arena_alloc(arena, (size_t)*capacity, size);
  return count ? memcpy(grown, elements, (size_t)count * size) : grown;
}
