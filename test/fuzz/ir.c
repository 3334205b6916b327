// Any text gives an artifact or a refusal, on every target.
#include <tdkit/compiler.h>

#include "test/fuzz/fuzz.h"

static bool compiles(const uint8_t *data, size_t size, td_compile_options_t options) {
  options.size = sizeof options;
  td_compilation_t *compilation = NULL;
  td_error_t error = {0};
  td_status_t status = td_compile((const char *)data, size, &options, &compilation, &error);
  td_compilation_destroy(compilation);
  return fuzz_accepted(status, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // Most inputs end here, before the targets repeat the work.
  if (!compiles(data, size, (td_compile_options_t){.stage = "td"})) return FUZZ_KEEP;
  for (size_t i = 0; td_target_name(i); ++i)
    compiles(data, size, (td_compile_options_t){.target = td_target_name(i)});
  const char *checked[] = {"check=1"};
  compiles(data, size,
           (td_compile_options_t){
               .optimization = TD_OPTIMIZE_NONE, .settings = checked, .setting_count = 1});
  return FUZZ_KEEP;
}
