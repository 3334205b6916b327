// Finds LDS races. Waves run one after another from barrier to barrier, so a race would never show
// as a wrong answer. Instead, each byte remembers which waves have touched it since the last
// barrier.
#ifndef TDKIT_SIM_AMD_RACES_H
#define TDKIT_SIM_AMD_RACES_H

#include "sim/amd/finding.h"
#include "sim/amd/instruction.h"
#include "sim/amd/transfer.h"

enum { LDS_BYTES = 64 * 1024, MAX_WAVES = 16 };

// What one instruction of one wave touches. read2 and write2 have two parts.
typedef struct {
  const instruction_t *instruction;
  direction_t direction;
  int wave, bytes, part_count;
  uint64_t lanes;
  uint32_t addresses[2][LANES];
} lds_access_t;

typedef struct {
  uint16_t waves[DIRECTION_COUNT][LDS_BYTES];  // A bit for each wave.
  const instruction_t *latest[DIRECTION_COUNT][LDS_BYTES / 4];
  uint32_t extent;  // No byte from here on is marked.
} races_t;

// Forgets every access, as a barrier does.
void races_clear(races_t *races);

void races_mark(races_t *races, const lds_access_t *access);

// False, with a finding, if the part of `access` at `address` races with another wave. `changes`
// says whether a store alters memory: waves may store the same value, and each may read it back.
bool races_check(const races_t *races, const lds_access_t *access, uint32_t address, bool changes,
                 finding_t *finding);

#endif
