// Data-parallel primitives: modifiers that take an ALU instruction's first source from another
// lane.
#ifndef TDKIT_SIM_AMD_DPP_H
#define TDKIT_SIM_AMD_DPP_H

#include "sim/amd/instruction.h"

typedef struct {
  bool enabled;
  bool zero_fills;  // bound_ctrl: a lane without a source reads 0 rather than being turned off.
  uint64_t lanes;   // Those that row_mask and bank_mask leave on.
  signed char from[LANES];  // -1 for none.
} dpp_t;

void dpp_bind(instruction_t *instruction, dpp_t *dpp);

// Moves `values` between lanes and returns the lanes that go on to execute.
uint64_t dpp_move(const dpp_t *dpp, uint64_t exec, uint64_t values[LANES]);

#endif
