#include "runtime/cpu/scratch.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static pthread_key_t key;
static bool has_key;
static void create_key(void) { has_key = !pthread_key_create(&key, free); }

scratch_t *scratch_take(size_t bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  scratch_t *kept = has_key ? pthread_getspecific(key) : NULL;
  if (kept) pthread_setspecific(key, NULL);  // Taken, since a print hook may launch a kernel too.
  if (kept && kept->capacity >= bytes) return kept;
  free(kept);

  void *block = NULL;
  if (bytes > SIZE_MAX / 2) return NULL;
  if (posix_memalign(&block, SCRATCH_ALIGNMENT, sizeof(scratch_t) + bytes)) return NULL;
  scratch_t *scratch = block;
  scratch->capacity = bytes;
  return scratch;
}

void scratch_give_back(scratch_t *scratch) {
  if (!has_key || pthread_getspecific(key) || pthread_setspecific(key, scratch)) free(scratch);
}
