#include "sim/amd/dpp.h"

#include <string.h>

enum { ROW = 16, NO_LANE = -1 };

static int within_row(int lane, int position) {
  return position >= 0 && position < ROW ? (lane & -ROW) + position : NO_LANE;
}

static int quad_perm(int lane, const int *n) { return (lane & -4) + n[lane & 3]; }
static int row_shl(int lane, const int *n) { return within_row(lane, (lane % ROW) + *n); }
static int row_shr(int lane, const int *n) { return within_row(lane, (lane % ROW) - *n); }
static int row_ror(int lane, const int *n) { return within_row(lane, (lane - *n) & (ROW - 1)); }
static int row_newbcast(int lane, const int *n) { return within_row(lane, *n); }
static int wave_shl(int lane, const int *n) { return lane + *n < LANES ? lane + *n : NO_LANE; }
static int wave_shr(int lane, const int *n) { return lane - *n; }
static int wave_rol(int lane, const int *n) { return (lane + *n) & (LANES - 1); }
static int wave_ror(int lane, const int *n) { return (lane - *n) & (LANES - 1); }
static int mirror(int lane, const int *n) { return lane ^ *n; }

// Lane 15 of each row to the next row, or lane 31 to the upper half.
static int row_bcast(int lane, const int *n) { return (lane & ~*n) - 1; }

static const struct {
  const char *name;
  int (*from)(int lane, const int *n);
  int implied;  // The argument of a pattern that is written without one.
} patterns[] = {
    {"quad_perm", quad_perm}, {"row_shl", row_shl},       {"row_shr", row_shr},
    {"row_ror", row_ror},     {"row_bcast", row_bcast},   {"row_newbcast", row_newbcast},
    {"wave_shl", wave_shl},   {"wave_shr", wave_shr},     {"wave_rol", wave_rol},
    {"wave_ror", wave_ror},   {"row_mirror", mirror, 15}, {"row_half_mirror", mirror, 7},
};

void dpp_bind(instruction_t *instruction, dpp_t *dpp) {
  for (int i = 0; i < COUNT_OF(patterns); ++i) {
    const modifier_t *pattern = instruction_take(instruction, patterns[i].name);
    if (!pattern) continue;
    int rows = instruction_take_value(instruction, "row_mask", 0xf);
    int banks = instruction_take_value(instruction, "bank_mask", 0xf);
    dpp->enabled = true;
    dpp->zero_fills = instruction_take(instruction, "bound_ctrl") != NULL;
    const int *argument = patterns[i].implied ? &patterns[i].implied : pattern->values;
    for (int lane = 0; lane < LANES; ++lane) {
      dpp->from[lane] = (signed char)patterns[i].from(lane, argument);
      dpp->lanes |= (uint64_t)(rows >> (lane / ROW) & banks >> (lane % ROW / 4) & 1) << lane;
    }
  }
}

uint64_t dpp_move(const dpp_t *dpp, uint64_t exec, uint64_t values[LANES]) {
  uint64_t before[LANES];
  memcpy(before, values, sizeof before);
  uint64_t active = exec & dpp->lanes;
  for (int lane = 0; lane < LANES; ++lane) {
    int from = (int)dpp->from[lane];
    bool has_source = from != NO_LANE && has_lane(exec, from);
    values[lane] = has_source ? before[from] : 0;
    if (!has_source && !dpp->zero_fills) active &= ~(1ULL << lane);
  }
  return active;
}
