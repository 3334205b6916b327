// Any text gives an artifact or a refusal, on every target.
#include <tdkit/compiler.h>

#include "base/numbers.h"
#include "test/unit/fuzz/fuzz.h"

static const char *const CHECKED[] = {"check=1"};

static const td_compile_options_t WAYS[] = {
    {.target = "cpu"},
    {.target = "gfx942"},
    {.target = "ascend910b"},
    {.target = "cpu", .optimization = TD_OPTIMIZE_NONE, .settings = CHECKED, .setting_count = 1},
};

// The text chooses one way to be compiled: more different kernels find more than repeating each.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t sum = 0;
  for (size_t i = 0; i < size; ++i) sum += data[i];
  td_compile_options_t options = WAYS[sum % COUNT_OF(WAYS)];
  options.size = sizeof options;
  td_compilation_t *compilation = NULL;
  td_error_t error = {0};
  fuzz_accepted(td_compile((const char *)data, size, &options, &compilation, &error), &error);
  td_compilation_destroy(compilation);
  return FUZZ_KEEP;
}
