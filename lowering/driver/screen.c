// A scan of the text before MLIR's parser gets it. That parser recurses without a limit and
// allocates as much as numbers in the text ask for. Given the wrong kind of file, such as Python,
// it only complains about the first token that it does not expect.
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/artifact.h"
#include "base/error.h"
#include "base/hash.h"
#include "dialect/dialects.h"
#include "lowering/driver/source.h"
#include "lowering/limits.h"

// The nesting depth and size of an alias such as `#loc3 = ...`, with the aliases in it expanded.
typedef struct {
  int depth;
  size_t bytes;
} alias_t;

typedef struct {
  const source_t *source;
  td_error_t *error;
  int line, depth;
  map_t aliases;      // By the hash of the name.
  alias_t *defining;  // The alias whose definition is being scanned, or NULL.
} screen_t;

#define REFUSE(screen, status, format, ...)                                                    \
  error_set((screen)->error, status, "%s:%d: " format, (screen)->source->name, (screen)->line, \
            __VA_ARGS__)

static bool has_at(const source_t *source, size_t position, const char *text) {
  size_t length = strlen(text);
  return length <= source->size - position && memcmp(source->bytes + position, text, length) == 0;
}

// What `source` is, if it is not text.
static const char *binary_kind(const source_t *source) {
  if (artifact_has_magic(source->bytes, source->size)) return "a compiled artifact";
  if (has_at(source, 0, "ML\xEFR")) return "MLIR bytecode";
  if (has_at(source, 0, "\xFF\xFE") || has_at(source, 0, "\xFE\xFF")) return "UTF-16";
  return memchr(source->bytes, 0, source->size) ? "binary data" : NULL;
}

// The last byte of the string or comment that starts at `position`, or else `position` itself.
// Neither can span lines.
static size_t skip_string_or_comment(const source_t *source, size_t position) {
  bool is_string = source->bytes[position] == '"';
  if (!is_string && !has_at(source, position, "//")) return position;
  bool is_escaped = false;
  while (position + 1 < source->size && !strchr("\r\n", source->bytes[position + 1])) {
    char c = source->bytes[++position];
    if (is_string && c == '"' && !is_escaped) break;
    is_escaped = c == '\\' && !is_escaped;
  }
  return position;
}

static size_t skip_spaces(const source_t *source, size_t position) {
  while (position < source->size && strchr(" \t\r\n", source->bytes[position])) ++position;
  return position;
}

static bool is_in_word(char c) { return isalnum((unsigned char)c) || strchr("_$.", c); }

// A token is a string, a comment, a word with any leading # ! % @ or ^, an arrow, or one character.
static size_t token_end(const source_t *source, size_t start) {
  if (has_at(source, start, "->")) return start + 2;
  if (!is_in_word(source->bytes[start]) && !strchr("#!%@^", source->bytes[start]))
    return skip_string_or_comment(source, start) + 1;
  size_t end = start + 1;
  while (end < source->size && is_in_word(source->bytes[end])) ++end;
  return end;
}

static td_status_t reach_depth(screen_t *screen, int depth) {
  if (screen->defining && depth > screen->defining->depth) screen->defining->depth = depth;
  if (depth <= LIMIT_NESTING) return TD_OK;
  return REFUSE(screen, TD_UNSUPPORTED, "brackets nest more than %d deep", LIMIT_NESTING);
}

static td_status_t screen_alias(screen_t *screen, size_t start, size_t end) {
  const source_t *source = screen->source;
  const void *key = (const void *)(hash_bytes(source->bytes + start, end - start) | 1);
  if (screen->depth == 0 && has_at(source, skip_spaces(source, end), "=")) {
    screen->defining = MAP_RECORD(&screen->aliases, key, alias_t);
    return TD_OK;
  }
  const alias_t *alias = map_get(&screen->aliases, key);
  if (!alias) return TD_OK;
  if (screen->defining) screen->defining->bytes += alias->bytes;
  if (screen->defining && screen->defining->bytes > LIMIT_ALIAS_BYTES)
    return REFUSE(screen, TD_UNSUPPORTED, "aliases expand to more than %d MiB",
                  LIMIT_ALIAS_BYTES >> 20);
  return reach_depth(screen, screen->depth + alias->depth);
}

// MLIR 22 crashes on array<index: ...>. Kernels need only these two kinds of array.
static bool is_unsupported_array(const source_t *source, size_t position) {
  if (!has_at(source, position, "array")) return false;
  position = skip_spaces(source, position + strlen("array"));
  if (!has_at(source, position, "<")) return false;
  position = skip_spaces(source, position + 1);
  return !has_at(source, position, "i32") && !has_at(source, position, "i64");
}

// The number at `position`, without the digits that would overflow an int; 0 if there is none.
static int number_at(const source_t *source, size_t position) {
  int number = 0;
  for (; position < source->size && isdigit((unsigned char)source->bytes[position]); ++position)
    if (number < INT_MAX / 10) number = (10 * number) + source->bytes[position] - '0';
  return number;
}

// The N of `td.version = N`, or 0. The verifier checks it too, but only after parsing, which would
// fail first on an op from the newer version.
static int version_at(const source_t *source, size_t position) {
  if (!has_at(source, position, MODULE_VERSION)) return 0;
  position = skip_spaces(source, position + strlen(MODULE_VERSION));
  return has_at(source, position, "=") ? number_at(source, skip_spaces(source, position + 1)) : 0;
}

static td_status_t screen_word(screen_t *screen, size_t start, size_t end) {
  const source_t *source = screen->source;
  if (has_at(source, start, "#ttg.") || has_at(source, start, "\"ttg.num-warps\"") ||
      has_at(source, start, "#triton_gpu."))
    return REFUSE(
        screen, TD_INVALID_ARGUMENT, "%s",
        "this is GPU-level Triton IR (.ttgir); give the .ttir that Triton writes before it");
  if (has_at(source, start, "import triton"))
    return REFUSE(screen, TD_INVALID_ARGUMENT, "%s",
                  "this is Python; give the .ttir that Triton compiles it to");
  if (version_at(source, start) > IR_TD_VERSION)
    return REFUSE(screen, TD_UNSUPPORTED,
                  "td.version %d is newer than version %d, which this tdkit reads",
                  version_at(source, start), IR_TD_VERSION);
  if (is_unsupported_array(source, start))
    return REFUSE(screen, TD_INVALID_ARGUMENT, "%s", "an array<...> holds i32 or i64");
  bool takes_brackets = has_at(source, skip_spaces(source, end), "<");
  if (takes_brackets && has_at(source, start, "affine_"))  // These nest without brackets.
    return REFUSE(screen, TD_UNSUPPORTED, "%s", "kernels have no affine maps or sets");
  if (isdigit((unsigned char)source->bytes[start]) && end - start > LIMIT_NUMBER_LENGTH)
    return REFUSE(screen, TD_UNSUPPORTED, "a number is longer than %d characters",
                  LIMIT_NUMBER_LENGTH);
  if (source->bytes[start] == '#' && number_at(source, start + 1) >= LIMIT_RESULTS)  // %x#70000
    return REFUSE(screen, TD_UNSUPPORTED, "an op has at most %d results", LIMIT_RESULTS);
  return strchr("#!", source->bytes[start]) ? screen_alias(screen, start, end) : TD_OK;
}

static td_status_t screen_tokens(screen_t *screen) {
  const source_t *source = screen->source;
  for (size_t start = 0, end = 0; start < source->size; start = end) {
    end = token_end(source, start);
    char c = source->bytes[start];
    if (screen->defining) screen->defining->bytes += end - start;
    if (c == '\n') {
      ++screen->line;
      if (screen->depth == 0) screen->defining = NULL;
    } else if (strchr("([{<", c)) {
      RETURN_IF_ERROR(reach_depth(screen, ++screen->depth));
    } else if (strchr(")]}>", c)) {
      screen->depth -= screen->depth > 0;
    } else if (end - start > 1) {
      RETURN_IF_ERROR(screen_word(screen, start, end));
    }
  }
  return TD_OK;
}

td_status_t source_screen(arena_t *arena, source_t *source, td_error_t *error) {
  if (source->size > LIMIT_SOURCE_BYTES)
    return error_set(error, TD_UNSUPPORTED, "%s: the text is larger than the limit of %d MiB",
                     source->name, LIMIT_SOURCE_BYTES >> 20);
  const char *kind = binary_kind(source);
  if (kind)
    return error_set(error, TD_INVALID_ARGUMENT, "%s: this is %s, not IR as UTF-8 text",
                     source->name, kind);
  size_t mark = text_byte_order_mark(source->bytes, source->size);
  source->bytes += mark;
  source->size -= mark;
  if (skip_spaces(source, 0) == source->size)
    return error_set(error, TD_INVALID_ARGUMENT, "%s: the text is empty", source->name);
  return screen_tokens(&(screen_t){source, error, .line = 1, .aliases = {arena}});
}
