#include "lowering/source.h"

#include <string.h>

#include "dialect/ir_build.h"
#include "lowering/limits.h"
#include "runtime/artifact.h"
#include "runtime/error.h"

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
static size_t skip_free_text(const source_t *source, size_t position) {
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

// MLIR 22 crashes on array<index: ...>. Kernels need only these two kinds of array.
static bool is_foreign_array(const source_t *source, size_t position) {
  if (!has_at(source, position, "array")) return false;
  position = skip_spaces(source, position + strlen("array"));
  if (!has_at(source, position, "<")) return false;
  position = skip_spaces(source, position + 1);
  return !has_at(source, position, "i32") && !has_at(source, position, "i64");
}

static td_status_t screen_tokens(const source_t *source, td_error_t *error) {
  int line = 1;
  int depth = 0;
  for (size_t i = 0; i < source->size; i = skip_free_text(source, i) + 1) {
    char c = source->bytes[i];
    bool is_arrow = c == '>' && i > 0 && source->bytes[i - 1] == '-';
    line += c == '\n';
    if (strchr(")]}>", c) && !is_arrow && depth > 0) --depth;
    if (strchr("([{<", c) && ++depth > LIMIT_NESTING)
      return error_set(error, TD_UNSUPPORTED, "%s:%d: brackets nest more than %d deep",
                       source->name, line, LIMIT_NESTING);
    if (is_foreign_array(source, i))
      return error_set(error, TD_INVALID_ARGUMENT, "%s:%d: an array<...> holds i32 or i64",
                       source->name, line);
    if (has_at(source, i, "#ttg.") || has_at(source, i, "\"ttg.num-warps\"") ||
        has_at(source, i, "#triton_gpu."))
      return error_set(error, TD_INVALID_ARGUMENT,
                       "%s:%d: this is GPU-level Triton IR (.ttgir); give the .ttir that Triton "
                       "writes before it",
                       source->name, line);
  }
  return TD_OK;
}

td_status_t source_screen(source_t *source, td_error_t *error) {
  if (source->size > LIMIT_SOURCE_BYTES)
    return error_set(error, TD_UNSUPPORTED, "%s: the text is larger than the limit of %d MiB",
                     source->name, LIMIT_SOURCE_BYTES >> 20);
  const char *kind = binary_kind(source);
  if (kind)
    return error_set(error, TD_INVALID_ARGUMENT, "%s: this is %s, not IR as UTF-8 text",
                     source->name, kind);
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  if (has_at(source, 0, byte_order_mark)) {
    source->bytes += strlen(byte_order_mark);
    source->size -= strlen(byte_order_mark);
  }
  return screen_tokens(source, error);
}

// The C API's parser takes no file name, and calls the text this.
static const char parsers_name[] = "-";

ir_source_t source_place(const source_t *source, MlirLocation location) {
  ir_source_t place = ir_source(location);
  if (!place.file[0] || strcmp(place.file, parsers_name) == 0) place.file = source->name;
  return place;
}

static void name_location(MlirOperation op, const char *name) {
  ir_source_t place = ir_source(mlirOperationGetLocation(op));
  if (strcmp(place.file, parsers_name) != 0) return;
  mlirOperationSetLocation(op, mlirLocationFileLineColGet(mlirOperationGetContext(op), ir_ref(name),
                                                          place.line, place.column));
}

MlirModule source_parse(arena_t *arena, MlirContext context, source_t source) {
  // The lexer reads up to a NUL.
  char *text = ARENA_NEW(arena, char, source.size + 1);
  memcpy(text, source.bytes, source.size);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreate(text, source.size));
  if (!IR_EXISTS(module)) return module;
  ir_ops_t ops = ir_collect(arena, mlirModuleGetOperation(module), NULL);
  for (int i = 0; i < ops.count; ++i) name_location(ops.at[i], source.name);
  return module;
}
