// Any bytes are refused, or are an array whose every element can be read.
#include "tools/run/npy.h"

#include "test/unit/fuzz/fuzz.h"

static void read_as(arena_t *arena, bytes_t file, td_dtype_t meant) {
  array_t array;
  td_error_t error = {0};
  if (!fuzz_accepted(npy_parse(arena, file, meant, &array, &error), &error)) return;
  fuzz_require(array_bytes(&array) < file.size, "the array is larger than its file");
  for (size_t i = 0; i < array_count(&array); ++i) array_value(&array, i);
}

static void read_file(arena_t *arena, void *file) {
  read_as(arena, *(bytes_t *)file, TD_DTYPE_ANY);
  read_as(arena, *(bytes_t *)file, TD_DTYPE_BF16);
  read_as(arena, *(bytes_t *)file, TD_DTYPE_F8E4M3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_require(arena_run(read_file, &(bytes_t){(const char *)data, size}), "out of memory");
  return FUZZ_KEEP;
}
