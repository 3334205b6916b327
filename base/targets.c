#include "base/targets.h"

#include <string.h>

#include "base/error.h"

const target_info_t TARGETS[] = {
#define TARGET(constant, name, compiler, device, ...) {constant, __VA_ARGS__},
#include "base/targets.def"
#undef TARGET
    {0},
};

static const char NAMES[] =
#define TARGET(constant, name, ...) " " name
#include "base/targets.def"
    ;

int targets_find(const char *name, td_error_t *error) {
  for (int i = 0; TARGETS[i].name; ++i)
    if (!name || strcmp(TARGETS[i].name, name) == 0) return i;
  return error_set(error, -1, "unknown target '%s'; the targets are:%s", name, NAMES);
}
