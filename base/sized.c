#include "base/sized.h"

#include <string.h>

#include "base/error.h"

td_status_t sized_read(const char *type, const void *given, void *out, size_t size,
                       td_error_t *error) {
  if (!given) return REJECT("the %s is NULL", type);
  size_t given_size = *(const size_t *)given;
  // No release has a struct of such a size. Likely the caller forgot it, or took sizeof a pointer.
  if (given_size <= sizeof given_size || given_size % sizeof given_size != 0) {
    return REJECT("the size field must be sizeof(%s), not %zu", type, given_size);
  }
  if (given_size > size) {
    return error_set(error, TD_UNSUPPORTED,
                     "the %s has a size of %zu, and this library's has %zu: was the program built "
                     "for a newer tdkit?",
                     type, given_size, size);
  }
  memset(out, 0, size);
  memcpy(out, given, given_size);
  *(size_t *)out = size;
  return TD_OK;
}
