// The cycles that an LDS access takes. The lanes are served in phases of 128 bytes; a phase takes
// as many cycles as its busiest bank has different dwords to serve.
#ifndef TDKIT_SIM_AMD_BANKS_H
#define TDKIT_SIM_AMD_BANKS_H

#include "sim/amd/races.h"

typedef struct {
  int cycles;
  int conflict_cycles;  // The part of `cycles` that bank conflicts add to one for each phase.
} bank_cost_t;

bank_cost_t banks_cost(const lds_access_t *access);

#endif
