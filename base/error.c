#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(td_error_t *error, const char *format, ...) {
  if (!error) return;
  td_error_t formatted;
  va_list args;
  va_start(args, format);
  (void)vsnprintf(formatted.message, sizeof formatted.message, format, args);
  va_end(args);
  *error = formatted;
}
