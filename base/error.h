// Filling in a td_error_t.
#ifndef TDKIT_BASE_ERROR_H
#define TDKIT_BASE_ERROR_H

#include <tdkit/runtime.h>

// Formats the message, unless `error` is NULL. The arguments may include `error->message` itself,
// so a caller can wrap the earlier message in more context.
__attribute__((format(printf, 2, 3))) void error_format(td_error_t *error, const char *format, ...);

// The same as an expression that yields `status`: `return error_set(error, TD_IO_ERROR, ...)`.
// It is a macro so that static analysis sees which status comes back.
#define error_set(error, status, ...) (error_format(error, __VA_ARGS__), (status))
#define error_out_of_memory(error) error_set(error, TD_OUT_OF_MEMORY, "out of memory")

// error_set with TD_INVALID_ARGUMENT, for a function that has a parameter named `error`.
#define REJECT(...) error_set(error, TD_INVALID_ARGUMENT, __VA_ARGS__)

// Returns from the calling function, which has an `error`, if its argument `name` is NULL.
#define REJECT_IF_NULL(name)                                       \
  do {                                                             \
    if (!(name)) return REJECT("%s: %s is NULL", __func__, #name); \
  } while (0)

// Returns from the calling function if `call` fails.
#define RETURN_IF_ERROR(call)             \
  do {                                    \
    td_status_t status_ = (call);         \
    if (status_ != TD_OK) return status_; \
  } while (0)

#endif  // TDKIT_BASE_ERROR_H
