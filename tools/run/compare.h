// Judges a tensor after the launch.
#ifndef TDKIT_TOOLS_RUN_COMPARE_H
#define TDKIT_TOOLS_RUN_COMPARE_H

#include "tools/run/case.h"

typedef struct verdict_t {
  bool passed;
  const char *text;  // NULL if there is nothing to say.
} verdict_t;

// An input must be unchanged. An output with expected values must have
// |got - expected| <= atol + rtol * |expected|; NaN never passes, and an infinite or sentinel value
// must match exactly.
verdict_t compare_tensor(arena_t *arena, const case_tensor_t *tensor, double sentinel,
                         const array_t *got);

#endif  // TDKIT_TOOLS_RUN_COMPARE_H
