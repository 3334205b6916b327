#include "sim/amd/finding.h"

#include <stdarg.h>
#include <stdio.h>

bool finding_report(finding_t *finding, const char *format, ...) {
  if (finding_exists(finding)) return false;
  va_list args;
  va_start(args, format);
  (void)vsnprintf(finding->message, sizeof finding->message, format, args);
  va_end(args);
  return false;
}
