#include "tools/run/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static td_status_t reject_field(const json_t *value, const char *key, const char *wanted,
                                td_error_t *error) {
  char *text = json_dumps(value, JSON_ENCODE_ANY);
  error_format(error, "\"%s\" must be %s; it is %.80s", key, wanted, text ? text : "missing");
  free(text);
  return TD_INVALID_ARGUMENT;
}

// Some writers put 2.0 for 2. From 2^53 on, that may not be the number that was meant.
static bool read_integer(const json_t *value, int64_t *out_integer) {
  double real = json_real_value(value);
  bool is_whole = json_is_real(value) && fabs(real) < 0x1p53 && real == trunc(real);
  *out_integer = is_whole ? (int64_t)real : json_integer_value(value);
  return is_whole || json_is_integer(value);
}

td_status_t field_check_keys(const json_t *object, const char *const *keys, td_error_t *error) {
  json_t *fields = (json_t *)object;
  for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
    const char *const *key = keys;
    while (*key && strcmp(*key, json_object_iter_key(at)) != 0) ++key;
    if (*key) continue;
    error_format(error, "unknown field \"%s\"; the fields are:", json_object_iter_key(at));
    for (key = keys; *key; ++key) error_format(error, "%s %s", error->message, *key);
    return TD_INVALID_ARGUMENT;
  }
  return TD_OK;
}

td_status_t field_string(arena_t *arena, const json_t *object, const char *key,
                         const char **out_string, td_error_t *error) {
  const char *string = json_string_value(json_object_get(object, key));
  if (!string) return reject_field(json_object_get(object, key), key, "a string", error);
  *out_string = arena_format(arena, "%s", string);
  return TD_OK;
}

td_status_t field_dtype(const json_t *object, const char *key, td_dtype_t *out_dtype,
                        td_error_t *error) {
  const char *name = json_string_value(json_object_get(object, key));
  for (int dtype = TD_DTYPE_I1; name && dtype <= DTYPE_LAST; ++dtype) {
    if (strcmp(name, dtype_name((td_dtype_t)dtype)) != 0) continue;
    *out_dtype = (td_dtype_t)dtype;
    return TD_OK;
  }
  return reject_field(json_object_get(object, key), key, "a type such as i32, f16, bf16 or f32",
                      error);
}

td_status_t field_integers(const json_t *object, const char *key, int max_count,
                           int64_t *out_values, int *out_count, td_error_t *error) {
  const json_t *list = json_object_get(object, key);
  size_t count = json_array_size(list);
  bool is_valid = json_is_array(list) && count <= (size_t)max_count;
  for (size_t i = 0; is_valid && i < count; ++i) {
    is_valid = read_integer(json_array_get(list, i), &out_values[i]);
  }
  if (!is_valid) return REJECT("\"%s\" must be a list of at most %d integers", key, max_count);
  *out_count = (int)count;
  return TD_OK;
}

td_status_t field_optional_number(const json_t *object, const char *key, double *number,
                                  td_error_t *error) {
  const json_t *value = json_object_get(object, key);
  if (value && !json_is_number(value)) return reject_field(value, key, "a number", error);
  if (value) *number = json_number_value(value);
  return TD_OK;
}

td_status_t field_scalar(const json_t *value, td_dtype_t dtype, td_arg_t *out_scalar,
                         td_error_t *error) {
  if (!dtype_is_float(dtype)) {
    int64_t integer = json_is_true(value);
    if (!json_is_boolean(value) && !read_integer(value, &integer)) {
      return REJECT("an %s value must be an integer", dtype_name(dtype));
    }
    if (!dtype_holds_int(dtype, integer)) {
      return REJECT("%lld does not fit %s", (long long)integer, dtype_name(dtype));
    }
    *out_scalar = td_arg_int(integer);
    return TD_OK;
  }
  const char *word = json_string_value(value);
  char *rest = NULL;
  double number = word ? strtod(word, &rest) : json_number_value(value);
  if (!json_is_number(value) && (!word || isfinite(number) || *rest)) {
    return REJECT("a %s value must be a number, \"nan\", \"inf\" or \"-inf\"", dtype_name(dtype));
  }
  *out_scalar = td_arg_float(number);
  return TD_OK;
}
