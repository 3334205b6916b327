// Opening devices, and storing and loading artifacts.
#include <sys/resource.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "test/unit/runtime/fixture.h"

enum { CHECKSUM_OFFSET = 16, HEADER_BYTES = 24 };

static char *serialize_sample(size_t *out_size) {
  const artifact_t sample = {
      .target = "gfx942",
      .entry = "sample",
      .workspace_bytes = 1ULL << 40,
      .params =
          &(td_param_t){"d", TD_KIND_DESCRIPTOR, TD_DTYPE_F16, 16, 2, {64, 32}, TD_ACCESS_WRITE},
      .stray_access = TD_ACCESS_READ,
      .param_count = 1,
      .preconditions = &(artifact_precondition_t){3, INT64_MIN, -1, 8, "why"},
      .precondition_count = 1,
      .checks = &(artifact_check_t){NULL, 7, "what"},
      .check_count = 1,
      .checks_only_limits = true,
      .terms = (term_t[]){{TERM_SLOT, 64, {5}}, {TERM_ADD, 32, {0, 0}}},
      .term_count = 2,
      .limits = &(artifact_limit_t){1, {"k.py", 3, "too far"}},
      .limit_count = 1,
      .settings = &(artifact_setting_t){"threads", -256},
      .setting_count = 1,
      .code = "a\0b",
      .code_bytes = 3};
  void *bytes = NULL;
  CHECK_OK(artifact_serialize(&sample, &bytes, out_size, &error));
  return bytes;
}

TEST(an_artifact_keeps_every_field) {
  size_t size = 0;
  char *bytes = serialize_sample(&size);
  artifact_t *read = NULL;
  CHECK_OK(artifact_parse(bytes, size, &read, &error));
  free(bytes);
  CHECK(!strcmp(read->entry, "sample") && read->workspace_bytes == 1ULL << 40);
  CHECK(read->params[0].block[1] == 32 && read->params[0].divisibility == 16);
  CHECK(read->preconditions[0].min == INT64_MIN && !strcmp(read->preconditions[0].reason, "why"));
  CHECK(read->params[0].access == TD_ACCESS_WRITE && read->stray_access == TD_ACCESS_READ);
  CHECK(read->checks_only_limits && read->terms[0].operands[0] == 5 && read->terms[1].bits == 32);
  CHECK(read->limits[0].term == 1 && !strcmp(read->limits[0].check.message, "too far"));
  CHECK(!*read->checks[0].file && read->checks[0].line == 7);
  CHECK(artifact_setting(read, "threads", 0) == -256 && artifact_setting(read, "other", 9) == 9);
  CHECK(read->code_bytes == 3 && !memcmp(read->code, "a\0b", 4) && (uintptr_t)read->code % 16 == 0);
  artifact_destroy(read);
}

TEST(any_truncation_or_flipped_bit_is_refused) {
  size_t size = 0;
  char *bytes = serialize_sample(&size);
  artifact_t *read = NULL;
  for (size_t i = 0; i < size; ++i) {
    CHECK(artifact_parse(bytes, i, &read, &error) == TD_BAD_ARTIFACT);
    bytes[i] ^= 1;
    CHECK(artifact_parse(bytes, size, &read, &error) == TD_BAD_ARTIFACT);
    bytes[i] ^= 1;
  }
  ++bytes[8];
  CHECK_FAILS(artifact_parse(bytes, size, &read, &error), TD_BAD_ARTIFACT, "has format 3");
  free(bytes);
}

TEST(malformed_fields_under_a_right_checksum_are_refused_or_harmless) {
  size_t size = 0, refused = 0;
  char *bytes = serialize_sample(&size);
  for (size_t i = HEADER_BYTES; i < size; ++i) {
    bytes[i] ^= 0x7f;
    uint64_t checksum = XXH64(bytes + HEADER_BYTES, size - HEADER_BYTES, 0);
    memcpy(bytes + CHECKSUM_OFFSET, &checksum, sizeof checksum);
    artifact_t *read = NULL;
    refused += artifact_parse(bytes, size, &read, &error) != TD_OK;
    CHECK(!read || (read->params[0].rank == 2 && read->preconditions[0].slot < 6));
    CHECK(!read || (read->limits[0].term == 1 && read->terms[1].operands[1] == 0));
    artifact_destroy(read);
    bytes[i] ^= 0x7f;
  }
  CHECK(refused > 0 && refused < size - HEADER_BYTES);
  free(bytes);
}

TEST(code_that_cannot_run_here_is_refused) {
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  td_kernel_t *kernel = NULL;
  artifact_t foreign = probe_artifact(), other_target = foreign, junk = foreign;
  foreign.cpu_features = CPU_ARCHITECTURES;
  other_target.target = "gfx942";
  junk.code_bytes = 10;
  CHECK_FAILS(probe_load(probe.device, &foreign, &kernel), TD_UNSUPPORTED, "this CPU lacks: ");
  CHECK(strstr(error.message, "x86_64") || strstr(error.message, "aarch64"));
  CHECK_FAILS(probe_load(probe.device, &other_target, &kernel), TD_INVALID_ARGUMENT,
              "compiled for gfx942, but the device is cpu");
  CHECK_FAILS(probe_load(probe.device, &junk, &kernel), TD_BAD_ARTIFACT, "cannot load the code");
  CHECK(!kernel);
  probe_close(probe);
}

TEST(loaded_kernels_hold_no_files_and_are_not_mistaken_for_each_other) {
  struct rlimit previous;
  CHECK(!getrlimit(RLIMIT_NOFILE, &previous));
  CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, previous.rlim_max}));
  probe_t probe = probe_open((td_device_options_t){0}, NULL);
  artifact_t artifact = probe_artifact();
  td_kernel_t *kernels[64], *junk = NULL;
  for (int i = 0; i < 64; ++i) CHECK_OK(probe_load(probe.device, &artifact, &kernels[i]));
  artifact.code_bytes = 10;  // This would load if it were taken for one of those.
  CHECK(probe_load(probe.device, &artifact, &junk) == TD_BAD_ARTIFACT);
  for (int i = 0; i < 64; ++i) td_kernel_destroy(kernels[i]);
  probe_close(probe);
  CHECK(!setrlimit(RLIMIT_NOFILE, &previous));
}

TEST(wrong_device_options_are_named) {
  const size_t size = sizeof(td_device_options_t);
  const struct {
    td_device_options_t options;
    td_status_t status;
    const char *message;
  } cases[] = {
      {{0}, TD_INVALID_ARGUMENT, "must be sizeof(td_device_options_t)"},
      {{size, .target = "tpu"}, TD_INVALID_ARGUMENT, "unknown target 'tpu'; the targets are: cpu"},
      {{size, .threads = -1}, TD_INVALID_ARGUMENT, "cannot be negative"},
      {{size, .ordinal = 1}, TD_UNAVAILABLE, "no cpu device 1"},
      {{size, .simulate = true}, TD_INVALID_ARGUMENT, "has no simulator"},
      {{size, .trace_path = "/dev/null/trace"}, TD_IO_ERROR, "cannot write /dev/null/trace"},
  };
  td_device_t *device = NULL;
  for (int i = 0; i < COUNT_OF(cases); ++i) {
    CHECK_FAILS(td_device_open(&cases[i].options, &device, &error), cases[i].status,
                cases[i].message);
  }
}

TEST(feature_lists_are_whole) {
  cpu_features_t all = ((cpu_features_t)1 << CPU_FEATURE_COUNT) - 1;
  cpu_features_text_t longest = cpu_features_format(all, "+");
  CHECK(strlen(longest.text) < sizeof longest.text - 1);
  CHECK(!strcmp(cpu_features_format(CPU_FEATURE(AVX2) | CPU_FEATURE(FMA), "+").text, "+fma,+avx2"));
}
