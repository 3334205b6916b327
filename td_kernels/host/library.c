// A stored kernel is a record (files.h) named by the hash of its variant. It holds three lines,
// the variant, the tiles asked for and the tiles that fitted, and then the artifact.
#include "td_kernels/host/library.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu_features.h"
#include "base/hash.h"
#include "base/sized.h"
#include "td_kernels/host/files.h"
#include "td_kernels/host/tensor.h"
#include "td_kernels/host/tiles.h"

static const file_format_t format = {"kernel", VARIANT_VERSION};

// One directory for each build of the compiler and kind of CPU, so that no entry is ever stale.
static void choose_cache(td_library_t *library) {
  uint64_t identity[] = {library->compiler->identity(), cpu_features_of_host()};
  if (identity[0] && files_cache_root(&library->directory))
    text_printf(&library->directory, "/kernels/%016" PRIx64, hash_bytes(identity, sizeof identity));
}

td_status_t td_library_open(td_device_t *device, const td_library_options_t *options,
                            td_library_t **out_library, td_error_t *error) {
  td_library_options_t o;
  RETURN_IF_ERROR(SIZED_READ(td_library_options_t, options, &o, error));
  if (!device || !out_library) return REJECT("td_library_open needs a device and a result");
  bool is_bundle = o.bundle && *o.bundle;
  if (!o.compiler && !is_bundle) return REJECT("a library needs a compiler or a bundle");
  if (o.compiler && o.compiler->version != VARIANT_LAYOUT)
    return error_set(error, TD_UNSUPPORTED, "libtdkit and libtdkit_kernels differ in version");
  const profile_t *profile = profile_find(td_device_target(device));
  if (!profile)
    return error_set(error, TD_UNSUPPORTED, "no kernels for target %s", td_device_target(device));

  td_library_t *library = malloc(sizeof *library);
  if (!library) return error_out_of_memory(error);
  *library = (td_library_t){device, profile, o.compiler, .is_bundle = is_bundle};
  if (is_bundle)
    text_printf(&library->directory, "%s", o.bundle);
  else
    choose_cache(library);
  if (library->directory.failed) {
    td_library_close(library);
    return error_out_of_memory(error);
  }
  *out_library = library;
  return TD_OK;
}

void td_library_close(td_library_t *library) {
  if (!library) return;
  for (loaded_t *loaded = library->loaded, *next = NULL; loaded; loaded = next) {
    next = loaded->next;
    td_kernel_destroy(loaded->kernel);
    free(loaded);
  }
  text_free(&library->directory);
  free(library);
}

// The state of one kernel while it is read from disk or compiled.
typedef struct {
  const td_library_t *library;
  loaded_t *loaded;
  variant_text_t name;
  tiles_t asked;
  text_t path, record;
} request_t;

static bool parse_header(const request_t *request, const char **cursor) {
  size_t length = strlen(request->name.text);
  if (strncmp(*cursor, request->name.text, length) != 0 || (*cursor)[length] != '\n') return false;
  *cursor += length + 1;
  tiles_t asked;
  if (!tiles_parse(cursor, &asked) || !tiles_parse(cursor, &request->loaded->tiles)) return false;
  return tiles_equal(&asked, &request->asked) || !request->library->compiler;
}

static td_status_t load_record(const request_t *request, td_error_t *error) {
  const char *start = text_string(&request->record);
  const char *artifact = start;
  if (!parse_header(request, &artifact))
    return error_set(error, TD_BAD_ARTIFACT, "%s holds another kernel",
                     text_string(&request->path));
  return td_kernel_load(request->library->device, artifact,
                        request->record.size - (size_t)(artifact - start), &request->loaded->kernel,
                        error);
}

static td_status_t load_stored(request_t *request, td_error_t *error) {
  const td_library_t *library = request->library;
  if (!library->directory.size) return TD_UNAVAILABLE;
  text_printf(&request->path, "%s/%s/%s-%016" PRIx64, library->directory.data,
              library->profile->target, variant_kernel_names[request->loaded->variant.kernel],
              hash_bytes(request->name.text, strlen(request->name.text)));
  td_status_t status = files_read(format, &request->path, &request->record, error);
  if (status == TD_OK) return load_record(request, error);
  if (status == TD_UNSUPPORTED) return status;
  return error_set(error, status,
                   "%s; to add it to the bundle, make this call once in a "
                   "library that has a compiler too. The kernel is: %s",
                   error ? error->message : "", request->name.text);
}

static td_status_t compile_record(request_t *request, const tiles_t *tiles, td_error_t *error) {
  const td_kernel_compiler_t *compiler = request->library->compiler;
  const profile_t *profile = request->library->profile;
  void *ir = NULL;
  RETURN_IF_ERROR(compiler->write_ir(profile, &request->loaded->variant, tiles, &ir, error));
  void *artifact = NULL;
  size_t size = 0;
  td_status_t status = compiler->compile(ir, profile->target, *tiles, &artifact, &size, error);
  free(ir);
  if (status != TD_OK) return status;
  text_free(&request->record);
  text_printf(&request->record, "%s\n", request->name.text);
  tiles_append(&request->record, &request->asked);
  tiles_append(&request->record, tiles);
  text_append(&request->record, artifact, size);
  free(artifact);
  return request->record.failed ? error_out_of_memory(error) : TD_OK;
}

static td_status_t compile_and_store(request_t *request, td_error_t *error) {
  const td_library_t *library = request->library;
  bool is_trial = library_is_on_trial(library, &request->loaded->variant);
  tiles_t tiles = request->asked;
  td_status_t status = compile_record(request, &tiles, error);
  while (status == TD_UNSUPPORTED && !is_trial && tiles_shrink(&tiles))
    status = compile_record(request, &tiles, error);
  if (status != TD_OK) return status;
  if (request->path.size) {
    status = files_write(format, &request->path, &request->record, error);
    // A cache that cannot be written only costs time.
    if (status != TD_OK && library->is_bundle) return status;
  }
  return load_record(request, error);
}

static td_status_t load(const td_library_t *library, loaded_t *loaded, td_error_t *error) {
  const variant_t *variant = &loaded->variant;
  bool is_trial = library_is_on_trial(library, variant);
  tiles_t tiles = is_trial ? *library->trial.tiles : (tiles_t){0};
  // Without a compiler, a bundle's tiles are the only ones.
  if (!is_trial && library->compiler)
    RETURN_IF_ERROR(tiles_choose(library->profile, variant, &tiles, error));
  request_t request = {library, loaded, variant_text(variant),
                       tiles_fit(library->profile, variant, tiles)};
  td_status_t status = is_trial ? TD_UNAVAILABLE : load_stored(&request, error);
  if (status != TD_OK && library->compiler) status = compile_and_store(&request, error);
  text_free(&request.path);
  text_free(&request.record);
  return status;
}

td_status_t library_get(td_library_t *library, const variant_t *variant,
                        const loaded_t **out_loaded, td_error_t *error) {
  for (*out_loaded = library->loaded; *out_loaded; *out_loaded = (*out_loaded)->next)
    if (variant_equal(&(*out_loaded)->variant, variant)) return TD_OK;

  loaded_t *loaded = malloc(sizeof *loaded);
  if (!loaded) return error_out_of_memory(error);
  *loaded = (loaded_t){.next = library->loaded, .variant = *variant};
  td_status_t status = load(library, loaded, error);
  if (status != TD_OK) {
    free(loaded);
    return status;
  }
  for (int i = 0; i < RULE_COUNT; ++i) loaded->variant.rules[i].text = NULL;
  while (!atomic_compare_exchange_weak(&library->loaded, &loaded->next, loaded)) continue;
  *out_loaded = loaded;
  return TD_OK;
}
