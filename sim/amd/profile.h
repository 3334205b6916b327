// What a kernel's waves did during its latest launch. These are amounts of work, not times.
#ifndef TDKIT_SIM_AMD_PROFILE_H
#define TDKIT_SIM_AMD_PROFILE_H

#include "sim/amd/code_object.h"
#include "sim/common/tally.h"

typedef struct {
  uint32_t address;
  char text[MAX_TEXT];
  int64_t executions, cycles, conflict_cycles;
} profile_row_t;

void profile_reset(kernel_t *kernel);
tally_t profile_counters(const kernel_t *kernel);

// A row for each instruction that ran, then one of zeros. The caller frees them; NULL if memory
// runs out.
profile_row_t *profile_rows(const kernel_t *kernel);

#endif
