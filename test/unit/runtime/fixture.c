#include "test/unit/runtime/fixture.h"

#include <stdio.h>

_Thread_local td_error_t error;

static struct {
  const char *name;
  void (*run)(void);
} tests[128];
static int test_count;

void fixture_register(const char *name, void (*test)(void)) {
  CHECK(test_count < COUNT_OF(tests));
  tests[test_count].name = name;
  tests[test_count++].run = test;
}

void fixture_check(bool holds, const char *text, const char *file, int line) {
  if (holds) return;
  printf("%s:%d: failed: %s\nthe latest error: %s\n", file, line, text, error.message);
  exit(EXIT_FAILURE);
}

size_t fixture_read(const char *path, char *bytes, size_t room) {
  FILE *file = fopen(path, "rb");
  CHECK(file);
  size_t size = fread(bytes, 1, room, file);
  CHECK(feof(file) && !fclose(file));
  return size;
}

artifact_t probe_artifact(void) {
  static const td_param_t params[] = {{"action", TD_KIND_SCALAR, TD_DTYPE_I32},
                                      {"out", TD_KIND_POINTER, TD_DTYPE_I64}};
  static char code[1 << 20];
  static size_t code_bytes;
  if (!code_bytes) code_bytes = fixture_read(PROBE_PATH, code, sizeof code);
  return (artifact_t){.target = "cpu",
                      .entry = "probe",
                      .cpu_features = cpu_features_of_host(),
                      .may_spin = true,
                      .scratch_bytes = PROBE_SCRATCH_BYTES,
                      .params = params,
                      .param_count = COUNT_OF(params),
                      .code = code,
                      .code_bytes = code_bytes};
}

td_status_t probe_load(td_device_t *device, const artifact_t *artifact, td_kernel_t **out_kernel) {
  void *bytes = NULL;
  size_t size = 0;
  CHECK_OK(artifact_serialize(artifact, &bytes, &size, &error));
  td_status_t status = td_kernel_load(device, bytes, size, out_kernel, &error);
  free(bytes);
  return status;
}

probe_t probe_open(td_device_options_t options, const artifact_t *artifact) {
  probe_t probe = {0};
  artifact_t plain = probe_artifact();
  options.size = sizeof options;
  CHECK_OK(td_device_open(&options, &probe.device, &error));
  CHECK_OK(probe_load(probe.device, artifact ? artifact : &plain, &probe.kernel));
  return probe;
}

void probe_close(probe_t probe) {
  td_kernel_destroy(probe.kernel);
  CHECK_OK(td_device_close(probe.device, &error));
}

td_status_t probe_launch(probe_t probe, td_grid_t grid, probe_action_t action, void *out) {
  const td_arg_t args[] = {td_arg_int(action), td_arg_pointer(out, TD_DTYPE_I64)};
  return td_kernel_launch(probe.kernel, NULL, grid, args, COUNT_OF(args), &error);
}

td_status_t probe_record(probe_t probe, td_graph_t *graph, int64_t programs, probe_action_t action,
                         void *out, bool together) {
  const td_arg_t args[] = {td_arg_int(action), td_arg_pointer(out, TD_DTYPE_I64)};
  td_task_options_t options = {sizeof options, .together = together};
  return td_graph_add(graph, probe.kernel, (td_grid_t){programs, 1, 1}, args, COUNT_OF(args),
                      &options, &error);
}

// Runs the tests whose names contain the argument, or all of them.
int main(int argc, char **argv) {
  int ran = 0;
  for (int i = 0; i < test_count; ++i) {
    if (argc > 1 && !strstr(tests[i].name, argv[1])) continue;
    printf("%s\n", tests[i].name);
    CHECK(!fflush(stdout));
    tests[i].run();
    ++ran;
  }
  printf("%d tests passed\n", ran);
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
