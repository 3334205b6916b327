#include "tools/run/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/error.h"

#define reject(...) error_set(error, TD_INVALID_ARGUMENT, __VA_ARGS__)

td_status_t field_string(arena_t *arena, const json_t *object, const char *key,
                         const char **out_string, td_error_t *error) {
  const char *string = json_string_value(json_object_get(object, key));
  if (!string) return reject("\"%s\" must be a string", key);
  *out_string = arena_format(arena, "%s", string);
  return TD_OK;
}

td_status_t field_dtype(const json_t *object, const char *key, td_dtype_t *out_dtype,
                        td_error_t *error) {
  const char *name = json_string_value(json_object_get(object, key));
  for (int dtype = TD_DTYPE_I1; name && dtype <= TD_DTYPE_F64; ++dtype) {
    if (strcmp(name, dtype_name((td_dtype_t)dtype)) != 0) continue;
    *out_dtype = (td_dtype_t)dtype;
    return TD_OK;
  }
  return reject("\"%s\" must name a type such as i32, f16, bf16 or f32; it is %s", key,
                name ? name : "missing");
}

td_status_t field_integers(const json_t *object, const char *key, int max_count,
                           int64_t *out_values, int *out_count, td_error_t *error) {
  const json_t *list = json_object_get(object, key);
  size_t count = json_array_size(list);
  bool is_valid = json_is_array(list) && count <= (size_t)max_count;
  for (size_t i = 0; is_valid && i < count; ++i) {
    is_valid = json_is_integer(json_array_get(list, i));
    out_values[i] = json_integer_value(json_array_get(list, i));
  }
  if (!is_valid) return reject("\"%s\" must be a list of at most %d integers", key, max_count);
  *out_count = (int)count;
  return TD_OK;
}

td_status_t field_optional_number(const json_t *object, const char *key, double *number,
                                  td_error_t *error) {
  const json_t *value = json_object_get(object, key);
  if (value && !json_is_number(value)) return reject("\"%s\" must be a number", key);
  if (value) *number = json_number_value(value);
  return TD_OK;
}

td_status_t field_scalar(const json_t *value, td_dtype_t dtype, td_arg_t *out_scalar,
                         td_error_t *error) {
  if (!dtype_is_float(dtype)) {
    int64_t integer = json_is_true(value) ? 1 : json_integer_value(value);
    if (!json_is_integer(value) && !json_is_boolean(value)) {
      return reject("an %s value must be an integer", dtype_name(dtype));
    }
    if (!dtype_holds_int(dtype, integer)) {
      return reject("%lld does not fit %s", (long long)integer, dtype_name(dtype));
    }
    *out_scalar = td_arg_int(integer);
    return TD_OK;
  }
  const char *word = json_string_value(value);
  double number = word ? strtod(word, NULL) : json_number_value(value);
  if (!json_is_number(value) && isfinite(number)) {
    return reject("a %s value must be a number, \"nan\", \"inf\" or \"-inf\"", dtype_name(dtype));
  }
  *out_scalar = td_arg_float(number);
  return TD_OK;
}
