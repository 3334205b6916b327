// A running wave.
//
// Uninitialised ("unset") data is tracked by running each wave twice in lockstep, in two "worlds".
// Registers, LDS and scratch start with one pattern in the REAL world and its complement in the
// TWIN, so a bit that differs between them depends on unset data. Tracking whole registers would
// raise false alarms: LLVM often computes with a register's unset half and then discards the
// outcome.
#ifndef TDKIT_SIM_AMD_WAVE_H
#define TDKIT_SIM_AMD_WAVE_H

#include "sim/amd/address_space.h"
#include "sim/amd/code_object.h"
#include "sim/amd/instruction.h"
#include "sim/amd/races.h"
#include "sim/amd/waits.h"

enum { REAL, TWIN, WORLDS };

// NaN in every float format in the real world.
static inline uint32_t unset_pattern(int world) { return world == REAL ? 0xfff1fff1 : 0x000e000e; }

typedef struct {
  kernel_t *kernel;
  address_space_t *memory;
  uint8_t *lds[WORLDS];
  uint32_t lds_bytes;
  races_t races;
  finding_t *finding;
} workgroup_t;

typedef enum { WAVE_RUNNING, WAVE_AT_BARRIER, WAVE_ENDED } wave_state_t;

struct wave {
  workgroup_t *group;
  int index;
  wave_state_t state;
  uint64_t pc;  // Of the next instruction, as an offset into the code object.
  registers_t registers[WORLDS];
  // The registers that differ between the worlds. To save time, the TWIN copy of any other register
  // is not kept up to date.
  regset_t unset;
  waits_t waits;
  uint8_t *scratch[WORLDS];
};

// Runs at most `limit` instructions, until a barrier, the end or a finding. Returns the instruction
// at fault, if there is one.
const instruction_t *wave_run(wave_t *wave, int64_t limit);

#define wave_report(wave, ...) finding_report((wave)->group->finding, __VA_ARGS__)

#endif
