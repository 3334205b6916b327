#include "sim/amd/banks.h"

enum { BANKS = 32, QUAD = 4 };

typedef struct {
  uint8_t counts[BANKS];
  uint32_t dwords[BANKS][2 * BANKS];  // An unaligned lane may touch one dword more.
  int cycles;
} phase_t;

static void add_dword(phase_t *phase, uint32_t dword) {
  uint32_t bank = dword % BANKS;
  for (int i = 0; i < phase->counts[bank]; ++i)
    if (phase->dwords[bank][i] == dword) return;
  phase->dwords[bank][phase->counts[bank]++] = dword;
  if (phase->counts[bank] > phase->cycles) phase->cycles = phase->counts[bank];
}

// The lane served at `position`. Wide reads pair lanes 0-3 with 20-23, 4-7 with 16-19, and so on.
static int lane_at(const lds_access_t *access, int position) {
  static const int wide_read_quads[] = {0, 5, 1, 4, 2, 7, 3, 6};
  if (access->direction != LOAD || access->bytes <= 8) return position;
  return (position & 32) + (QUAD * wide_read_quads[position % 32 / QUAD]) + (position % QUAD);
}

static int phase_cycles(const lds_access_t *access, int part, int first, int lane_count) {
  phase_t phase;
  phase.cycles = 0;
  for (int bank = 0; bank < BANKS; ++bank) phase.counts[bank] = 0;
  for (int position = first; position < first + lane_count; ++position) {
    int lane = lane_at(access, position);
    if (!has_lane(access->lanes, lane)) continue;
    uint32_t address = access->addresses[part][lane];
    for (uint32_t dword = address / 4; dword * 4 < address + access->bytes; ++dword)
      add_dword(&phase, dword);
  }
  return phase.cycles;
}

bank_cost_t banks_cost(const lds_access_t *access) {
  int lane_count = access->bytes <= 4 ? 32 : access->bytes <= 8 ? 16 : 8;
  bank_cost_t cost = {0};
  for (int part = 0; part < access->part_count; ++part) {
    for (int first = 0; first < LANES; first += lane_count) {
      int cycles = phase_cycles(access, part, first, lane_count);
      cost.cycles += cycles;
      if (cycles > 1) cost.conflict_cycles += cycles - 1;
    }
  }
  return cost;
}
