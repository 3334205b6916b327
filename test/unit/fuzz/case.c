// Any text is refused, or is a case whose arguments name tensors that it has. The files that it
// names are looked for in the working directory.
#include "tools/run/case.h"

#include <string.h>

#include "test/unit/fuzz/fuzz.h"

static void read_case(arena_t *arena, void *text) {
  case_t test;
  td_error_t error = {0};
  if (!fuzz_accepted(case_parse(arena, "./case.json", *(bytes_t *)text, &test, &error), &error))
    return;
  for (int i = 0; i < test.tensors.count; ++i) {
    const array_t *array = &test.tensors.at[i].initial;
    if (array_count(array)) array_value(array, array_count(array) - 1);
  }
  for (int i = 0; i < test.args.count; ++i)
    fuzz_require(
        test.args.at[i].kind == TD_KIND_SCALAR || test.args.at[i].tensor < test.tensors.count,
        "an argument names no tensor");
}

// A case may rightly ask for gigabytes of random numbers, but that is no way to spend the time.
static bool has_large_tensor(bytes_t text) {
  const char *start = memchr(text.data, '{', text.size);
  json_t *root = start ? json_loadb(start, text.size - (size_t)(start - text.data), 0, NULL) : NULL;
  json_t *tensors = json_object_get(root, "tensors");
  bool found = false;
  for (void *at = json_object_iter(tensors); at; at = json_object_iter_next(tensors, at)) {
    const json_t *shape = json_object_get(json_object_iter_value(at), "shape");
    double count = 1;
    for (size_t i = 0; i < json_array_size(shape); ++i)
      count *= json_number_value(json_array_get(shape, i));
    found |= count > 1e4 && count <= (double)ARRAY_MAX_BYTES;
  }
  json_decref(root);
  return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bytes_t text = {(const char *)data, size};
  bool may_leave_folder = memchr(data, '/', size) || memmem(data, size, "\\u002", 5);
  if (may_leave_folder || has_large_tensor(text)) return FUZZ_SKIP;
  fuzz_require(arena_run(read_case, &text), "out of memory");
  return FUZZ_KEEP;
}
