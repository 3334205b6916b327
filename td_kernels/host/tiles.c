#include "td_kernels/host/tiles.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "td_kernels/host/files.h"

enum { MIN_SIDE = 16, MAX_SIDE = 1 << 14, SIDE_COUNT = 3 };

// Normalises white space to what tiles_append writes, so that an editor cannot break the checksum.
static void restore_line(text_t *contents) {
  static const char blanks[] = " \t\r\n";
  text_t line = {.failed = contents->failed};
  const char *word = text_string(contents);
  for (int i = 0; *(word += strspn(word, blanks)); ++i, word += strcspn(word, blanks))
    text_printf(&line, "%s%.*s%s", i > SIDE_COUNT ? " " : "", (int)strcspn(word, blanks), word,
                i < SIDE_COUNT ? " " : "");
  text_printf(&line, "\n");
  text_free(contents);
  *contents = line;
}

static const file_format_t format = {"tiles", 1, restore_line};

bool tiles_equal(const tiles_t *a, const tiles_t *b) {
  return a->rows == b->rows && a->columns == b->columns && a->depth == b->depth &&
         strcmp(a->settings, b->settings) == 0;
}

void tiles_tuned_path(const profile_t *profile, const variant_t *variant, text_t *path) {
  const int32_t *constants = variant->constants;
  const tensor_form_t *input = variant->tensors;
  while (!input->rank) ++input;
  path->failed |= !files_cache_root(path);
  text_printf(path, "/tuned/%s/%s-%s", profile->target, variant_kernel_names[variant->kernel],
              td_dtype_name((td_dtype_t)input->dtype));
  if (constants[CONSTANT_HEAD_SIZE])
    text_printf(path, "-%d-%d", constants[CONSTANT_HEAD_SIZE], constants[CONSTANT_VALUE_SIZE]);
  if (constants[CONSTANT_DECODE_ROWS])
    text_printf(path, "-decode%d", constants[CONSTANT_DECODE_ROWS]);
  else if (constants[CONSTANT_CAUSAL])
    text_printf(path, "-causal");
}

td_status_t tiles_read_tuned(const profile_t *profile, const variant_t *variant, tiles_t *out_tiles,
                             td_error_t *error) {
  text_t path = {0};
  text_t contents = {0};
  tiles_tuned_path(profile, variant, &path);
  td_status_t status = path.failed ? error_set(error, TD_UNAVAILABLE, "there is no cache directory")
                                   : files_read(format, &path, &contents, error);
  if (status == TD_OK && !tiles_parse(&(const char *){text_string(&contents)}, out_tiles))
    status = error_set(error, TD_BAD_ARTIFACT, "%s holds no tiles", path.data);
  text_free(&contents);
  text_free(&path);
  return status;
}

td_status_t tiles_choose(const profile_t *profile, const variant_t *variant, tiles_t *out_tiles,
                         td_error_t *error) {
  bool is_decode = variant->constants[CONSTANT_DECODE_ROWS];
  *out_tiles = is_decode ? profile->decode_tiles : profile->tiles[variant->kernel];
  if (variant->kernel == KERNEL_FORWARD && !variant->constants[CONSTANT_CAUSAL] &&
      !variant->tensors[TENSOR_RUNS].rank && profile->unmasked_rows)
    out_tiles->rows = profile->unmasked_rows;
  if (variant->kernel == KERNEL_FORWARD && !is_decode && profile->bf16_columns &&
      variant->tensors[TENSOR_Q].dtype == TD_DTYPE_BF16)
    out_tiles->columns = profile->bf16_columns;
  td_status_t status = tiles_read_tuned(profile, variant, out_tiles, error);
  return status == TD_UNSUPPORTED ? status : TD_OK;
}

td_status_t tiles_write_tuned(const profile_t *profile, const variant_t *variant,
                              const tiles_t *tiles, td_error_t *error) {
  text_t path = {0};
  text_t contents = {0};
  tiles_tuned_path(profile, variant, &path);
  tiles_append(&contents, tiles);
  td_status_t status = path.failed ? error_set(error, TD_IO_ERROR, "set TDKIT_CACHE_DIR or HOME")
                                   : files_write(format, &path, &contents, error);
  text_free(&contents);
  text_free(&path);
  return status;
}

tiles_t tiles_fit(const profile_t *profile, const variant_t *variant, tiles_t tiles) {
  int32_t decode_rows = variant->constants[CONSTANT_DECODE_ROWS];
  int32_t page_size = variant->constants[CONSTANT_PAGE_SIZE];
  if (decode_rows) tiles.rows = (int32_t)max64(decode_rows, profile->min_rows);
  if (page_size) tiles.columns = (int32_t)min64(tiles.columns, tile_side(page_size));
  return tiles;
}

bool tiles_shrink(tiles_t *tiles) {
  int32_t *longest = &tiles->depth;
  if (tiles->columns > *longest) longest = &tiles->columns;
  if (tiles->rows > *longest) longest = &tiles->rows;
  if (*longest <= MIN_SIDE) return false;
  *longest = tile_side(*longest / 2);
  return true;
}

void tiles_append(text_t *text, const tiles_t *tiles) {
  text_printf(text, "%d %d %d %s\n", tiles->rows, tiles->columns, tiles->depth, tiles->settings);
}

bool tiles_parse(const char **line, tiles_t *out_tiles) {
  tiles_t tiles = {0};
  int32_t *sides[SIDE_COUNT] = {&tiles.rows, &tiles.columns, &tiles.depth};
  for (int i = 0; i < SIDE_COUNT; ++i) {
    char *end = NULL;
    long side = strtol(*line, &end, 10);
    if (*end != ' ' || side < 0 || side > MAX_SIDE) return false;
    *sides[i] = (int32_t)side;
    *line = end + 1;
  }
  size_t length = strcspn(*line, "\n");
  if ((*line)[length] != '\n' || length >= sizeof tiles.settings) return false;
  memcpy(tiles.settings, *line, length);
  *line += length + 1;
  *out_tiles = tiles;
  return true;
}
