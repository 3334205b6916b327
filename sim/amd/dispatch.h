// Runs a kernel over a grid, one workgroup after another or, in a cooperative launch, in turns.
#ifndef TDKIT_SIM_AMD_DISPATCH_H
#define TDKIT_SIM_AMD_DISPATCH_H

#include "sim/amd/address_space.h"
#include "sim/amd/code_object.h"

enum { COMPUTE_UNITS = 304, SIMDS = 4 };  // Those of an MI300X; SIMDs in each compute unit.

typedef struct {
  kernel_t *kernel;
  uint32_t grid[3], block[3];
  uint32_t dynamic_lds_bytes;
  const void *arguments;  // The explicit ones, laid out as the metadata says.
  size_t argument_bytes;
  bool is_cooperative;  // All its workgroups are on the chip at once.
} dispatch_t;

// Whether the hardware would take the launch.
bool dispatch_check(const dispatch_t *dispatch, finding_t *finding);

// How many workgroups of the launch one compute unit holds.
int dispatch_occupancy(const dispatch_t *dispatch);

static inline int64_t dispatch_workgroups(const dispatch_t *dispatch) {
  return (int64_t)dispatch->grid[0] * dispatch->grid[1] * dispatch->grid[2];
}

bool dispatch_run(const dispatch_t *dispatch, address_space_t *memory, finding_t *finding);

#endif
