// Typed fields of JSON objects. A field that is missing or of another type is an error that names
// it.
#ifndef TDKIT_TOOLS_RUN_FIELDS_H
#define TDKIT_TOOLS_RUN_FIELDS_H

#include <jansson.h>

#include "tools/run/array.h"

// Refuses a field that is not among `keys`, which end with NULL: a misspelling would go unnoticed.
td_status_t field_check_keys(const json_t *object, const char *const *keys, td_error_t *error);
#define FIELD_CHECK_KEYS(object, error, ...) \
  field_check_keys(object, (const char *const[]){__VA_ARGS__, NULL}, error)

td_status_t field_string(arena_t *arena, const json_t *object, const char *key,
                         const char **out_string, td_error_t *error);
td_status_t field_dtype(const json_t *object, const char *key, td_dtype_t *out_dtype,
                        td_error_t *error);
td_status_t field_integers(const json_t *object, const char *key, int max_count,
                           int64_t *out_values, int *out_count, td_error_t *error);

// Leaves `*number` alone if the field is missing.
td_status_t field_optional_number(const json_t *object, const char *key, double *number,
                                  td_error_t *error);

// Reads `value` as a `dtype`. JSON lacks them, so a float may also be "nan", "inf" or "-inf".
td_status_t field_scalar(const json_t *value, td_dtype_t dtype, td_arg_t *out_scalar,
                         td_error_t *error);

#endif  // TDKIT_TOOLS_RUN_FIELDS_H
