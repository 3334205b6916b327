#include "test/unit/runtime/mixing.h"

probe_t mixer_open(td_device_options_t options) {
  static const td_param_t params[MIXER_ARGS] = {
      {"salt", TD_KIND_SCALAR, TD_DTYPE_I64},
      {"flags", TD_KIND_SCALAR, TD_DTYPE_I64},
      {"counter", TD_KIND_SCALAR, TD_DTYPE_I64},
      {"source", TD_KIND_DESCRIPTOR, TD_DTYPE_I8, 0, MIXER_RANK, {1, 1, 1}, TD_ACCESS_READ},
      {"target", TD_KIND_DESCRIPTOR, TD_DTYPE_I16, 0, MIXER_RANK, {1, 1, 1}, TD_ACCESS_READ_WRITE},
      {"extra", TD_KIND_POINTER, TD_DTYPE_I8, .access = TD_ACCESS_READ}};
  static char code[1 << 20];
  artifact_t artifact = {.target = "cpu",
                         .entry = "mixer",
                         .cpu_features = cpu_features_of_host(),
                         .params = params,
                         .param_count = MIXER_ARGS,
                         .code = code,
                         .code_bytes = fixture_read(MIXER_PATH, code, sizeof code)};
  return probe_open(options, &artifact);
}

static td_grid_t prepare(const mixing_t *mixing, td_arg_t args[MIXER_ARGS]) {
  args[0] = td_arg_int(mixing->salt);
  args[1] = td_arg_int(mixing->flags);
  args[2] = td_arg_int((intptr_t)mixing->counter);
  args[3] = td_arg_descriptor(&mixing->source, TD_DTYPE_I8);
  args[4] = td_arg_descriptor(&mixing->target, TD_DTYPE_I16);
  args[5] = mixing->extra;
  args[5].kind = TD_KIND_POINTER;
  return (td_grid_t){mixing->programs, 1, 1};
}

td_status_t mixer_launch(probe_t mixer, const mixing_t *mixing) {
  td_arg_t args[MIXER_ARGS];
  return td_kernel_launch(mixer.kernel, NULL, prepare(mixing, args), args, MIXER_ARGS, &error);
}

td_status_t mixer_record(probe_t mixer, td_graph_t *graph, const mixing_t *mixing,
                         const char *label) {
  td_arg_t args[MIXER_ARGS];
  td_task_options_t options = {sizeof options, label};
  return td_graph_add(graph, mixer.kernel, prepare(mixing, args), args, MIXER_ARGS, &options,
                      &error);
}
