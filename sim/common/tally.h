// The counters of a call: one launch, or all those that a thread makes inside a td_sim_bracket.
#ifndef TDKIT_SIM_COMMON_TALLY_H
#define TDKIT_SIM_COMMON_TALLY_H

#include "sim/common/order.h"

enum { TALLY_COUNTERS = 12 };

// Those in use come first, and have a name.
typedef struct {
  struct {
    const char *name;
    int64_t value;
  } at[TALLY_COUNTERS];
} tally_t;

// Adds a launch to this thread's call. Its counters are summed, except the first, "cycles", which
// becomes the time from the call's first start to its last end.
void tally_add(const slot_t *slot, const tally_t *counters);

// The counters of this thread's latest call, so far.
tally_t tally_latest(void);

#endif  // TDKIT_SIM_COMMON_TALLY_H
