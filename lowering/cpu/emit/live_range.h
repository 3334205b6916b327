// Looks at the mask of a tile.masked_dot, at run time, to see what the dot can skip.
#ifndef TDKIT_LOWERING_CPU_EMIT_LIVE_RANGE_H
#define TDKIT_LOWERING_CPU_EMIT_LIVE_RANGE_H

#include "lowering/cpu/emit/emitter.h"

typedef struct {
  int axis;
  MlirValue from, to;  // It is empty unless from < to.
} live_range_t;

// The stretch of the mask's `axis` outside which, in the current panel, the mask is false and
// the factor that it masks, if any, is zero.
live_range_t find_live_range(emitter_t *e, MlirOperation dot, int axis);

#endif
