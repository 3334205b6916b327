#include "tools/run/npy.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, VERSION_BYTES = 2, DATA_ALIGNMENT = 64, MAX_HEADER_BYTES = 1 << 20 };

// NumPy's letter for each type. 'u' marks one that it lacks.
static const char kinds[] = {
    [TD_DTYPE_I1] = 'b',         [TD_DTYPE_I8] = 'i',  [TD_DTYPE_I16] = 'i',
    [TD_DTYPE_I32] = 'i',        [TD_DTYPE_I64] = 'i', [TD_DTYPE_F8E4M3] = 'u',
    [TD_DTYPE_F8E5M2] = 'u',     [TD_DTYPE_F16] = 'f', [TD_DTYPE_BF16] = 'u',
    [TD_DTYPE_F32] = 'f',        [TD_DTYPE_F64] = 'f', [TD_DTYPE_F8E4M3FNUZ] = 'u',
    [TD_DTYPE_F8E5M2FNUZ] = 'u',
};

typedef struct header_t {
  array_t array;
  bool is_big_endian, is_fortran;
} header_t;

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

// The header is a Python dict of three known keys. Returns what follows `key` and its colon, or "".
static const char *find_value(const char *header, const char *key) {
  const char *found = strstr(header, key);
  if (!found || !found[strlen(key)]) return "";
  const char *colon = skip_spaces(found + strlen(key) + 1);
  return *colon == ':' ? skip_spaces(colon + 1) : "";
}

static td_dtype_t dtype_of(char kind, size_t size, td_dtype_t meant) {
  if (kinds[meant] == 'u' && size == dtype_size(meant) && (strchr("iuV", kind) || size == 1)) {
    return meant;
  }
  for (int dtype = TD_DTYPE_I1; dtype < COUNT_OF(kinds); ++dtype) {
    bool same_kind = kinds[dtype] == (kind == 'u' ? 'i' : kind);
    if (same_kind && dtype_size((td_dtype_t)dtype) == size) return (td_dtype_t)dtype;
  }
  return TD_DTYPE_ANY;
}

static td_status_t parse_type(const char *text, td_dtype_t meant, header_t *header,
                              td_error_t *error) {
  if (!strspn(text, "'\"") || !text[1] || !text[2]) return REJECT("its header has no plain type");
  header->is_big_endian = text[1] == '>';
  header->array.dtype = dtype_of(text[2], strtoul(text + 3, NULL, 10), meant);
  if (header->array.dtype != TD_DTYPE_ANY) return TD_OK;
  return REJECT("its element type '%.*s' is not supported", (int)strcspn(text + 1, "'\""),
                text + 1);
}

static td_status_t parse_shape(const char *text, array_t *array, td_error_t *error) {
  if (*text != '(') return REJECT("its header has no shape");
  for (text = skip_spaces(text + 1); *text != ')'; text += strspn(text, "L, ")) {
    if (array->rank == ARRAY_MAX_RANK) return REJECT("it has over %d axes", ARRAY_MAX_RANK);
    char *rest = NULL;
    array->shape[array->rank++] = strtoll(text, &rest, 10);
    if (rest == text) return REJECT("its shape is malformed");
    text = rest;
  }
  return array_shape_is_valid(array) ? TD_OK : REJECT("its shape is negative or too large");
}

static td_status_t parse_header(const char *text, td_dtype_t meant, header_t *header,
                                td_error_t *error) {
  RETURN_IF_ERROR(parse_type(find_value(text, "descr"), meant, header, error));
  const char *order = find_value(text, "fortran_order");
  header->is_fortran = !strncmp(order, "True", 4);
  if (!header->is_fortran && strncmp(order, "False", 5) != 0) {
    return REJECT("its header has no order");
  }
  return parse_shape(find_value(text, "shape"), &header->array, error);
}

// Takes the header's text off the front of `file`.
static td_status_t split_header(arena_t *arena, bytes_t *file, const char **out_text,
                                td_error_t *error) {
  size_t start = MAGIC_BYTES + VERSION_BYTES;
  if (file->size < start || memcmp(file->data, MAGIC, MAGIC_BYTES) != 0) {
    return REJECT("it is not a .npy file");
  }
  int version = (unsigned char)file->data[MAGIC_BYTES];
  if (version < 1 || version > 3) return REJECT("its version, %d, is not 1, 2 or 3", version);
  size_t length = 0, length_bytes = version == 1 ? 2 : 4;
  if (file->size >= start + length_bytes) memcpy(&length, file->data + start, length_bytes);
  start += length_bytes;
  if (file->size < start + length) return REJECT("it ends inside its header");
  if (length > MAX_HEADER_BYTES) return REJECT("its header is over 1 MiB");
  *out_text = arena_format(arena, "%.*s", (int)length, file->data + start);
  *file = (bytes_t){file->data + start + length, file->size - start - length};
  return TD_OK;
}

static size_t fortran_index(const array_t *array, size_t c_index) {
  size_t index = 0;
  for (int axis = array->rank - 1; axis >= 0; --axis) {
    size_t extent = (size_t)array->shape[axis];
    index = (index * extent) + (c_index % extent);
    c_index /= extent;
  }
  return index;
}

static array_t normalized(arena_t *arena, const header_t *header) {
  array_t array = header->array;
  if (!header->is_big_endian && !header->is_fortran) return array;
  array.data = ARENA_NEW(arena, char, array_bytes(&array) + 1);
  size_t unused_bits = 64 - (8 * dtype_size(array.dtype));
  for (size_t i = 0, count = array_count(&array); i < count; ++i) {
    uint64_t bits = array_bits(&header->array, header->is_fortran ? fortran_index(&array, i) : i);
    array_set_bits(&array, i,
                   header->is_big_endian ? __builtin_bswap64(bits << unused_bits) : bits);
  }
  return array;
}

td_status_t npy_parse(arena_t *arena, bytes_t file, td_dtype_t meant, array_t *out_array,
                      td_error_t *error) {
  const char *text = NULL;
  header_t header = {0};
  RETURN_IF_ERROR(split_header(arena, &file, &text, error));
  RETURN_IF_ERROR(parse_header(text, meant, &header, error));
  if (file.size != array_bytes(&header.array)) {
    return REJECT("it holds %zu bytes of data, but its shape needs %zu", file.size,
                  array_bytes(&header.array));
  }
  header.array.data = (char *)file.data;
  *out_array = normalized(arena, &header);
  return TD_OK;
}

td_status_t npy_read(arena_t *arena, const char *path, td_dtype_t meant, array_t *out_array,
                     td_error_t *error) {
  bytes_t file;
  RETURN_IF_ERROR(file_read(arena, path, ARRAY_MAX_BYTES, &file, error));
  if (npy_parse(arena, file, meant, out_array, error) == TD_OK) return TD_OK;
  return REJECT("cannot read %s: %s", path, error->message);
}

td_status_t npy_write(arena_t *arena, const char *path, const array_t *array, td_error_t *error) {
  const char *dict = arena_format(
      arena, "{'descr': '<%c%zu', 'fortran_order': False, 'shape': (%s%s)}", kinds[array->dtype],
      dtype_size(array->dtype), array_shape_text(arena, array), array->rank == 1 ? "," : "");
  char start[] = MAGIC "\1\0ll";  // Version 1.0, and room for the header's length.
  int start_bytes = sizeof start - 1;
  uint16_t length =
      (uint16_t)(round_up(start_bytes + (int)strlen(dict) + 1, DATA_ALIGNMENT) - start_bytes);
  memcpy(start + MAGIC_BYTES + VERSION_BYTES, &length, sizeof length);
  const bytes_t parts[] = {{start, (size_t)start_bytes},
                           {arena_format(arena, "%-*s\n", length - 1, dict), length},
                           {array->data, array_bytes(array)}};
  return file_write(path, parts, COUNT_OF(parts), error);
}
