// Checking and flattening launch arguments.
#include "test/unit/runtime/fixture.h"

enum { ACTION, OUT, COUNT, FLAG, SCALE, DATA, TILES, PARAM_COUNT };

static const td_param_t params[PARAM_COUNT] = {
    {"action", TD_KIND_SCALAR, TD_DTYPE_I32},
    {"out", TD_KIND_POINTER, TD_DTYPE_I64},
    {"count", TD_KIND_SCALAR, TD_DTYPE_I32, 16},
    {"flag", TD_KIND_SCALAR, TD_DTYPE_I1},
    {"scale", TD_KIND_SCALAR, TD_DTYPE_F16},
    {"data", TD_KIND_POINTER, TD_DTYPE_F32, 16},
    {"tiles", TD_KIND_DESCRIPTOR, TD_DTYPE_BF16, 0, 2, {8, 8}},
};

// Slot 9 is the first stride of `tiles`.
static const artifact_precondition_t stride_limit = {9, 0, 65535, 4, "rows move in one burst"};

static int64_t out[16];
static _Alignas(16) char data[32];
static const td_descriptor_t tiles = {data, 2, true, {3, 5}, {8, -1}};

// Launches with good arguments, but for `arg` in place `index`.
static td_status_t launch_with(int index, td_arg_t arg) {
  artifact_t artifact = probe_artifact();
  artifact.params = params;
  artifact.param_count = PARAM_COUNT;
  artifact.preconditions = &stride_limit;
  artifact.precondition_count = 1;
  td_arg_t args[PARAM_COUNT] = {td_arg_int(PROBE_COPY_SLOTS),
                                td_arg_pointer(out, TD_DTYPE_ANY),
                                td_arg_int(32),
                                td_arg_int(1),
                                td_arg_float(1.5),
                                td_arg_pointer(data, TD_DTYPE_F32),
                                td_arg_descriptor(&tiles, TD_DTYPE_BF16)};
  args[index] = arg;
  out[0] = 10;
  probe_t probe = probe_open((td_device_options_t){0}, &artifact);
  const td_grid_t grid = {1, 1, 1};
  td_status_t unexplained = td_kernel_launch(probe.kernel, NULL, grid, args, PARAM_COUNT, NULL);
  out[0] = 10;
  td_status_t status = td_kernel_launch(probe.kernel, NULL, grid, args, PARAM_COUNT, &error);
  CHECK(status == unexplained && (status == TD_OK || out[0] == 10));
  probe_close(probe);
  return status;
}

TEST(arguments_reach_their_slots) {
  CHECK_OK(launch_with(COUNT, td_arg_int(0xfffffff0)));
  const int64_t expected[] = {-16, 1, 0x3e00, (intptr_t)data, (intptr_t)data, 3, 5, 8, -1, 1};
  CHECK(!memcmp(out, expected, sizeof expected));
}

TEST(a_checked_kernel_is_told_each_buffer) {
  artifact_t artifact = probe_artifact();
  artifact.settings = &(artifact_setting_t){ARTIFACT_CHECKED, 1};
  artifact.setting_count = 1;
  probe_t probe = probe_open((td_device_options_t){0}, &artifact);
  CHECK(td_kernel_is_checked(probe.kernel));
  const td_grid_t grid = {1, 1, 1};
  td_arg_t args[] = {td_arg_int(PROBE_COPY_SLOTS), td_arg_pointer(out + 1, TD_DTYPE_I64)};
  CHECK_FAILS(td_kernel_launch(probe.kernel, NULL, grid, args, 2, &error), TD_INVALID_ARGUMENT,
              "needs the extent");
  args[OUT] = td_arg_within(args[OUT], out, sizeof out);
  out[1] = 2;
  CHECK_OK(td_kernel_launch(probe.kernel, NULL, grid, args, 2, &error));
  CHECK(out[1] == (intptr_t)out && out[2] == sizeof out);
  probe_close(probe);
}

#define CHECK_REJECTED(index, arg, text) \
  CHECK_FAILS(launch_with(index, arg), TD_INVALID_ARGUMENT, text)

TEST(a_wrong_argument_is_named_and_nothing_runs) {
  CHECK_REJECTED(COUNT, td_arg_int(17), "argument 2 ('count') of kernel 'probe': the kernel was");
  CHECK_REJECTED(COUNT, td_arg_int(1LL << 32), "4294967296 does not fit i32");
  CHECK_REJECTED(COUNT, td_arg_float(16), "expected i32, got a floating-point number");
  CHECK_REJECTED(COUNT, td_arg_pointer(data, TD_DTYPE_I32), "expected a scalar, got a pointer");
  CHECK_REJECTED(FLAG, td_arg_int(2), "2 does not fit i1");
  CHECK_REJECTED(SCALE, td_arg_int(1), "expected f16, got an integer");
  CHECK_REJECTED(DATA, td_arg_pointer(data, TD_DTYPE_F16), "expected f32 elements, got f16");
  CHECK_REJECTED(DATA, td_arg_pointer(data, (td_dtype_t)99), "got an unknown type");
  CHECK_REJECTED(DATA, td_arg_pointer(data + 4, TD_DTYPE_F32), "not aligned to 16 bytes");
  CHECK_REJECTED(TILES, td_arg_descriptor(NULL, TD_DTYPE_BF16), "the descriptor is NULL");
}

TEST(a_wrong_descriptor_is_named) {
  const struct {
    td_descriptor_t descriptor;
    const char *message;
  } cases[] = {
      {{data, 1, false, {3}, {1}}, "expected rank 2, got 1"},
      {{data, 2, false, {3, -1}, {8, 1}}, "extent 1 is -1"},
      {{data, 2, false, {1LL << 31, 1}, {8, 1}}, "extent 0 is 2147483648"},
      {{data + 1, 2, false, {3, 5}, {8, 1}}, "not aligned to 2 bytes"},
      {{data, 2, false, {3, 5}, {65536, 1}}, "stride 0 is 65536, outside 0 to 65535: rows move"},
      {{data, 2, false, {3, 5}, {6, 1}}, "('tiles') of kernel 'probe': stride 0 is 6, not a mult"},
  };
  for (int i = 0; i < COUNT_OF(cases); ++i) {
    CHECK_REJECTED(TILES, td_arg_descriptor(&cases[i].descriptor, TD_DTYPE_ANY), cases[i].message);
  }
}

TEST(a_wrong_count_grid_or_stream_is_refused) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  CHECK_FAILS(td_kernel_launch(probe.kernel, NULL, (td_grid_t){1, 1, 1}, NULL, 0, &error),
              TD_INVALID_ARGUMENT, "takes 2 arguments, got 0");
  const td_grid_t grids[] = {{-1, 1, 1}, {1, 1LL << 31, 1}, {INT32_MAX, INT32_MAX, INT32_MAX}};
  for (int i = 0; i < COUNT_OF(grids); ++i) {
    CHECK_FAILS(probe_launch(probe, grids[i], PROBE_COUNT, NULL), TD_INVALID_ARGUMENT, "the grid");
  }
  probe_t other = probe_open((td_device_options_t){0}, NULL);
  td_stream_t *stream = NULL;
  CHECK_OK(td_stream_create(other.device, &stream, &error));
  CHECK_FAILS(td_kernel_launch(probe.kernel, stream, (td_grid_t){1, 1, 1}, NULL, 0, &error),
              TD_INVALID_ARGUMENT, "not on the stream's device");
  td_stream_destroy(stream);
  probe_close(other);
  probe_close(probe);
}
