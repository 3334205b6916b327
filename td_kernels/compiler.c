// From a variant to its artifact, through the public builder and compiler.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tdkit/compiler.h>

#include "base/error.h"
#include "lowering/driver/source.h"
#include "td_kernels/frame.h"

#define SOURCE(id, name) kernel_##name,
static void (*const sources[KERNEL_COUNT])(frame_t *f) = {VARIANT_KERNELS(SOURCE)};

static td_status_t copy_out(const void *bytes, size_t size, void **out_copy, td_error_t *error) {
  *out_copy = malloc(size);
  if (!*out_copy) return error_out_of_memory(error);
  memcpy(*out_copy, bytes, size);
  return TD_OK;
}

typedef struct {
  source_t source;
  td_error_t *error;
  td_status_t status;
} screening_t;

static void screen(arena_t *arena, void *data) {
  screening_t *job = data;
  job->status = source_screen(arena, &job->source, job->error);
}

// A rule is the caller's text, so it is held to a kernel's limits before the builder parses it.
static td_status_t screen_rule(const char *name, const char *text, td_error_t *error) {
  if (!text) return TD_OK;
  screening_t job = {{name, text, strlen(text)}, error};
  return arena_run(screen, &job) ? job.status : error_out_of_memory(error);
}

static td_status_t write_ir(const profile_t *profile, const variant_t *variant,
                            const tiles_t *tiles, void **out_ir, td_error_t *error) {
  for (int i = 0; i < RULE_COUNT; ++i)
    RETURN_IF_ERROR(screen_rule(variant_rule_names[i], variant->rules[i].text, error));
  td_builder_t *b = NULL;
  RETURN_IF_ERROR(td_builder_create(variant_kernel_names[variant->kernel], &b, error));
  frame_t frame = frame_open(b, profile, variant, tiles);
  sources[variant->kernel](&frame);
  const char *ir = NULL;
  td_status_t status = td_builder_finish(b, &ir, error);
  if (status == TD_OK) status = copy_out(ir, strlen(ir) + 1, out_ir, error);
  td_builder_destroy(b);
  return status;
}

static td_status_t compile(const char *ir, const char *target, tiles_t tiles, void **out_artifact,
                           size_t *out_size, td_error_t *error) {
  const char *settings[sizeof tiles.settings / 2];
  td_compile_options_t options = {.size = sizeof options, .target = target, .settings = settings};
  char *rest = NULL;
  for (char *word = strtok_r(tiles.settings, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    settings[options.setting_count++] = word;
  td_compilation_t *compilation = NULL;
  RETURN_IF_ERROR(td_compile(ir, strlen(ir), &options, &compilation, error));
  const void *artifact = td_compilation_output(compilation, out_size);
  td_status_t status = copy_out(artifact, *out_size, out_artifact, error);
  td_compilation_destroy(compilation);
  return status;
}

// The kernels' source and the compiler are in one shared library, so that file's time and size
// identify the build of both.
static uint64_t identity(void) {
  Dl_info library;
  struct stat file;
  if (!dladdr((const void *)sources, &library) || stat(library.dli_fname, &file) != 0) return 0;
  uint64_t nanoseconds = ((uint64_t)file.st_mtim.tv_sec * 1000000000) + file.st_mtim.tv_nsec;
  return nanoseconds ^ ((uint64_t)file.st_size << 32);
}

const td_kernel_compiler_t *td_kernel_compiler(void) {
  static const td_kernel_compiler_t compiler = {VARIANT_LAYOUT, identity, write_ir, compile};
  return &compiler;
}
