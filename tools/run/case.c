#include "tools/run/case.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "tools/run/fields.h"
#include "tools/run/npy.h"

typedef struct reader_t {
  arena_t *arena;
  const char *path;
  case_t *result;
} reader_t;

// Reads the file named by the field `key`, which must have the shape of `like`.
static td_status_t read_file(const reader_t *reader, const json_t *json, const char *key,
                             const array_t *like, array_t *out_array, td_error_t *error) {
  arena_t *arena = reader->arena;
  const char *name = NULL;
  RETURN_IF_ERROR(field_string(arena, json, key, &name, error));
  const char *path = file_beside(arena, reader->path, name);
  RETURN_IF_ERROR(npy_read(arena, path, like->dtype, out_array, error));
  // A reference may be kept in a wider float than the result.
  bool may_differ =
      !strcmp(key, "expected") && dtype_is_float(like->dtype) && dtype_is_float(out_array->dtype);
  if (array_same_shape(out_array, like) && (may_differ || out_array->dtype == like->dtype)) {
    return TD_OK;
  }
  return REJECT("%s holds %s[%s], not %s[%s]", path, dtype_name(out_array->dtype),
                array_shape_text(arena, out_array), dtype_name(like->dtype),
                array_shape_text(arena, like));
}

static td_status_t read_values(const json_t *values, array_t *array, td_error_t *error) {
  for (size_t i = 0; i < array_count(array); ++i) {
    td_arg_t value;
    RETURN_IF_ERROR(field_scalar(json_array_get(values, i), array->dtype, &value, error));
    array_set_bits(array, i,
                   dtype_is_float(array->dtype) ? dtype_encode_float(array->dtype, value.as.real)
                                                : (uint64_t)value.as.integer);
  }
  return TD_OK;
}

static td_status_t read_random(const json_t *range, uint64_t seed, array_t *array,
                               td_error_t *error) {
  bool is_float = dtype_is_float(array->dtype);
  double min = is_float ? -1 : 0, max = is_float ? 1 : 2;
  if (!json_is_true(range) && (json_unpack((json_t *)range, "[FF!]", &min, &max) || min > max)) {
    return REJECT("\"random\" must be true, or a list of a minimum and a maximum");
  }
  array_randomize(array, min, max, seed);
  return TD_OK;
}

static td_status_t read_contents(const reader_t *reader, const json_t *json, array_t *array,
                                 td_error_t *error) {
  const json_t *values = json_object_get(json, "values"), *range = json_object_get(json, "random");
  if (!!json_object_get(json, "file") + !!values + !!range != 1) {
    return REJECT("it needs one of \"file\", \"values\" and \"random\"");
  }
  array_t like = *array;
  if (!values && !range) return read_file(reader, json, "file", &like, array, error);
  if (values && (!json_is_array(values) || json_array_size(values) != array_count(array))) {
    return REJECT("\"values\" must be a flat list of %zu numbers", array_count(array));
  }
  array->data = ARENA_NEW(reader->arena, char, array_bytes(array) + 1);
  if (values) return read_values(values, array, error);
  return read_random(range, (uint64_t)reader->result->tensors.count, array, error);
}

static td_status_t read_tensor(const reader_t *reader, const char *name, const json_t *json,
                               td_error_t *error) {
  // The name becomes a file name under --out.
  if (!*name || strchr(name, '/')) return REJECT("a name cannot be empty or hold a slash");
  RETURN_IF_ERROR(FIELD_CHECK_KEYS(json, error, "dtype", "shape", "file", "values", "random",
                                   "output", "expected", "rtol", "atol"));
  case_tensor_t tensor = {.name = arena_format(reader->arena, "%s", name)};
  array_t *array = &tensor.initial;
  RETURN_IF_ERROR(field_dtype(json, "dtype", &array->dtype, error));
  RETURN_IF_ERROR(field_integers(json, "shape", ARRAY_MAX_RANK, array->shape, &array->rank, error));
  if (!array_shape_is_valid(array)) return REJECT("its shape is negative or too large");
  RETURN_IF_ERROR(read_contents(reader, json, array, error));

  const json_t *output = json_object_get(json, "output");
  if (output && !json_is_boolean(output)) return REJECT("\"output\" must be true or false");
  tensor.is_output = json_is_true(output);
  if (json_object_get(json, "expected")) {
    if (!tensor.is_output) return REJECT("it has \"expected\", but \"output\" is not true");
    RETURN_IF_ERROR(read_file(reader, json, "expected", array, &tensor.expected, error));
    RETURN_IF_ERROR(field_optional_number(json, "rtol", &tensor.rtol, error));
    RETURN_IF_ERROR(field_optional_number(json, "atol", &tensor.atol, error));
  }
  VEC_PUSH(reader->arena, &reader->result->tensors, tensor);
  return TD_OK;
}

static td_status_t find_tensor(const reader_t *reader, const json_t *json, case_arg_t *arg,
                               td_error_t *error) {
  const char *name = NULL;
  RETURN_IF_ERROR(field_string(reader->arena, json, "tensor", &name, error));
  for (int i = 0; i < reader->result->tensors.count; ++i) {
    if (strcmp(reader->result->tensors.at[i].name, name) != 0) continue;
    arg->tensor = i;
    arg->dtype = reader->result->tensors.at[i].initial.dtype;
    return TD_OK;
  }
  return REJECT("there is no tensor '%s'", name);
}

// What the case leaves out describes the whole of `array`.
static td_status_t read_layout(const json_t *json, const array_t *array,
                               td_descriptor_t *descriptor, td_error_t *error) {
  if (json_object_get(json, "shape") || json_object_get(json, "strides")) {
    int stride_count = 0;
    RETURN_IF_ERROR(
        field_integers(json, "shape", TD_MAX_RANK, descriptor->shape, &descriptor->rank, error));
    RETURN_IF_ERROR(
        field_integers(json, "strides", TD_MAX_RANK, descriptor->strides, &stride_count, error));
    return stride_count == descriptor->rank ? TD_OK : REJECT("it needs one stride for each extent");
  }
  if (array->rank > TD_MAX_RANK) return REJECT("a descriptor has at most %d axes", TD_MAX_RANK);
  descriptor->rank = array->rank;
  int64_t stride = 1;
  for (int axis = array->rank - 1; axis >= 0; stride *= array->shape[axis--]) {
    descriptor->shape[axis] = array->shape[axis];
    descriptor->strides[axis] = stride;
  }
  return TD_OK;
}

static td_status_t read_descriptor(const reader_t *reader, const json_t *json, case_arg_t *arg,
                                   td_error_t *error) {
  RETURN_IF_ERROR(find_tensor(reader, json, arg, error));
  const array_t *array = &reader->result->tensors.at[arg->tensor].initial;
  RETURN_IF_ERROR(read_layout(json, array, &arg->descriptor, error));
  if (json_object_get(json, "block_shape")) {
    int rank = 0;
    RETURN_IF_ERROR(field_integers(json, "block_shape", TD_MAX_RANK, arg->block, &rank, error));
  }
  const char *padding = "zero";
  if (json_object_get(json, "padding")) {
    RETURN_IF_ERROR(field_string(reader->arena, json, "padding", &padding, error));
  }
  arg->descriptor.pad_with_nan = !strcmp(padding, "nan");
  if (arg->descriptor.pad_with_nan || !strcmp(padding, "zero")) return TD_OK;
  return REJECT("\"padding\" must be \"zero\" or \"nan\", not \"%s\"", padding);
}

static td_status_t read_arg(const reader_t *reader, const json_t *json, case_arg_t *arg,
                            td_error_t *error) {
  const char *kind = NULL;
  RETURN_IF_ERROR(field_string(reader->arena, json, "kind", &kind, error));
  if (!strcmp(kind, "pointer")) {
    arg->kind = TD_KIND_POINTER;
    RETURN_IF_ERROR(FIELD_CHECK_KEYS(json, error, "name", "kind", "tensor"));
    return find_tensor(reader, json, arg, error);
  }
  if (!strcmp(kind, "descriptor")) {
    arg->kind = TD_KIND_DESCRIPTOR;
    RETURN_IF_ERROR(FIELD_CHECK_KEYS(json, error, "name", "kind", "tensor", "shape", "strides",
                                     "block_shape", "padding"));
    return read_descriptor(reader, json, arg, error);
  }
  if (strcmp(kind, "scalar") != 0) {
    return REJECT("\"kind\" must be \"scalar\", \"pointer\" or \"descriptor\", not \"%s\"", kind);
  }
  arg->kind = TD_KIND_SCALAR;
  RETURN_IF_ERROR(FIELD_CHECK_KEYS(json, error, "name", "kind", "type", "value"));
  RETURN_IF_ERROR(field_dtype(json, "type", &arg->dtype, error));
  return field_scalar(json_object_get(json, "value"), arg->dtype, &arg->scalar, error);
}

static td_status_t read_launch(const reader_t *reader, const json_t *root, td_error_t *error) {
  case_t *result = reader->result;
  double version = CASE_VERSION;
  RETURN_IF_ERROR(field_optional_number(root, "version", &version, error));
  if (version != CASE_VERSION) {
    return REJECT("it has version %g, and this td-run reads version %d", version, CASE_VERSION);
  }
  if (json_object_get(root, "entry")) {
    RETURN_IF_ERROR(field_string(reader->arena, root, "entry", &result->entry, error));
  }
  int64_t grid[3] = {1, 1, 1};
  int axes = 0;
  RETURN_IF_ERROR(field_integers(root, "grid", 3, grid, &axes, error));
  result->grid = (td_grid_t){grid[0], grid[1], grid[2]};
  return field_optional_number(root, "sentinel", &result->sentinel, error);
}

td_status_t case_from_json(arena_t *arena, const char *path, json_t *root, case_t *out_case,
                           td_error_t *error) {
  *out_case = (case_t){.sentinel = NAN};
  const reader_t reader = {arena, path, out_case};
  RETURN_IF_ERROR(read_launch(&reader, root, error));
  json_t *tensors = json_object_get(root, "tensors"), *args = json_object_get(root, "args");
  if (!json_is_object(tensors)) return REJECT("\"tensors\" must be an object");
  if (!json_is_array(args)) return REJECT("\"args\" must be a list");

  for (void *at = json_object_iter(tensors); at; at = json_object_iter_next(tensors, at)) {
    const char *name = json_object_iter_key(at);
    if (read_tensor(&reader, name, json_object_iter_value(at), error) != TD_OK) {
      return REJECT("tensor '%s': %s", name, error->message);
    }
  }
  for (size_t i = 0; i < json_array_size(args); ++i) {
    case_arg_t arg = {0};
    if (read_arg(&reader, json_array_get(args, i), &arg, error) != TD_OK) {
      return REJECT("argument %zu: %s", i, error->message);
    }
    VEC_PUSH(arena, &out_case->args, arg);
  }
  return TD_OK;
}

static bool starts_with(bytes_t text, const char *prefix) {
  return text.size >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

// What JSON's grammar lacks, and people and Python write all the same.
static const char *hint_for(const json_error_t *fault) {
  static const char *const hints[][2] = {
      {"near 'NaN'", "; write \"nan\", in quotes"},
      {"near 'Infinity'", "; write \"inf\", in quotes"},
      {"near '-'", "; write -Infinity as \"-inf\", in quotes"},
      {"near '/'", "; JSON has no comments"},
      {"near '#'", "; JSON has no comments"},
      {"string or '}' expected near '}'", "; remove the comma before it"},
      {"unexpected token near ']'", "; remove the comma before it"},
      {"'[' or '{' expected near end of file", "; the file is empty"},
  };
  for (size_t i = 0; i < sizeof hints / sizeof *hints; ++i) {
    if (strstr(fault->text, hints[i][0])) return hints[i][1];
  }
  return "";
}

td_status_t case_parse(arena_t *arena, const char *path, bytes_t text, case_t *out_case,
                       td_error_t *error) {
  if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff")) {
    return REJECT("%s is in UTF-16: save it as UTF-8", path);
  }
  size_t mark = text_byte_order_mark(text.data, text.size);
  json_error_t fault;
  json_t *root = json_loadb(text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES, &fault);
  if (!root) {
    return REJECT("%s:%d:%d: not a valid case file: %s%s", path, fault.line, fault.column,
                  fault.text, hint_for(&fault));
  }
  td_status_t status = case_from_json(arena, path, root, out_case, error);
  json_decref(root);
  return status == TD_OK ? TD_OK : error_set(error, status, "%s: %s", path, error->message);
}
