// Lays a tile out in LDS so that neither its writers nor its readers meet in a bank.
//
// An offset is made of coordinate bits: first those of a vector, then those that choose the bank,
// then the rest. Each of the rest also flips some bank bits. The lanes of one phase differ by a
// linear space of coordinate bits, so they get different banks just if that space maps to the bank
// bits one to one. Odd factors of the shape number whole panels of this kind.
#include <string.h>

#include "lowering/amd/layout/shared.h"

typedef struct {
  amd_swizzle_t *swizzle;
  const amd_layout_t *side[2];  // Writer and reader.
  const uint8_t *phase[2];
  int next_position;
  int bank_mask;
} plan_t;

static int panel_bits(const ir_shape_t *shape, int axis) {
  return floor_log2(largest_power_of_two_in(shape->size[axis]));
}

static bool is_unplaced(const plan_t *plan, amd_bit_t bit) {
  return bit.axis >= 0 && bit.bit < panel_bits(&plan->side[0]->shape, bit.axis) &&
         plan->swizzle->flips[bit.axis][bit.bit] == 0;
}

// Gives `bit` the next bit of the offset, if that is below `limit`.
static bool place(plan_t *plan, amd_bit_t bit, int limit) {
  if (plan->next_position >= limit || !is_unplaced(plan, bit)) return false;
  plan->swizzle->flips[bit.axis][bit.bit] = 1 << plan->next_position++;
  return true;
}

static void place_any(plan_t *plan, int limit) {
  const ir_shape_t *shape = &plan->side[0]->shape;
  for (int axis = shape->rank - 1; axis >= 0; --axis)
    for (int bit = 0; bit < panel_bits(shape, axis); ++bit) place(plan, amd_bit(axis, bit), limit);
}

// A dot's operand has its neighbours along the axis of the highest lane bit, so start there.
static void place_vector(plan_t *plan, int limit) {
  const ir_shape_t *shape = &plan->side[0]->shape;
  int first = (int)max64(plan->side[1]->of[AMD_LANE_BITS - 1].axis, 0);
  amd_vector_t *vector = &plan->swizzle->vector;
  for (int i = 0; i < shape->rank; ++i) {
    int axis = (first + i) % shape->rank;
    for (amd_bit_t bit = amd_bit(axis, 0); is_unplaced(plan, bit); ++bit.bit)
      if (amd_thread_bit_for(plan->side[0], bit) < 0 &&
          amd_thread_bit_for(plan->side[1], bit) < 0 && place(plan, bit, limit))
        vector->of[vector->bits++] = bit;
  }
}

// The base-2 logarithm of how many banks one phase reaches.
static int rank_of_phase(const plan_t *plan, int side) {
  int basis[AMD_LANE_BITS];
  int rank = 0;
  for (const uint8_t *lanes = plan->phase[side]; *lanes; ++lanes) {
    int banks = 0;
    for (int t = 0; t < AMD_LANE_BITS; ++t) {
      amd_bit_t bit = plan->side[side]->of[t];
      if (((*lanes >> t) & 1) && bit.axis >= 0) banks ^= plan->swizzle->flips[bit.axis][bit.bit];
    }
    banks &= plan->bank_mask;
    for (int i = 0; i < rank; ++i) banks = (int)min64(banks, banks ^ basis[i]);
    if (banks) basis[rank++] = banks;
  }
  return rank;
}

static void choose_flip(plan_t *plan, amd_bit_t bit, int first_bank_bit) {
  if (bit.axis < 0) return;
  int32_t *flips = &plan->swizzle->flips[bit.axis][bit.bit];
  int32_t own = *flips;
  if (own & (plan->bank_mask | ((1 << first_bank_bit) - 1))) return;
  int32_t best = 0;
  int best_rank = -1;
  for (int32_t flip = 0; flip <= plan->bank_mask; flip += 1 << first_bank_bit) {
    *flips = own | flip;
    int rank = rank_of_phase(plan, 0) + rank_of_phase(plan, 1);
    if (rank <= best_rank) continue;
    best = flip;
    best_rank = rank;
  }
  *flips = own | best;
}

static void number_panels(plan_t *plan) {
  const ir_shape_t *shape = &plan->side[0]->shape;
  int64_t step = INT64_C(1) << plan->next_position;
  for (int axis = shape->rank - 1; axis >= 0; --axis) {
    int first = panel_bits(shape, axis);
    for (int bit = first; INT64_C(1) << bit < shape->size[axis]; ++bit)
      plan->swizzle->steps[axis][bit] = (int32_t)(step << (bit - first));
    step *= shape->size[axis] >> first;
  }
}

void amd_choose_swizzle(const amd_chip_t *chip, const amd_layout_t *writer,
                        const amd_layout_t *reader, int element_bytes, amd_swizzle_t *out_swizzle) {
  memset(out_swizzle, 0, sizeof *out_swizzle);
  plan_t plan = {out_swizzle, {writer, reader}};
  place_vector(&plan, floor_log2(AMD_VECTOR_BYTES / element_bytes));

  int access_bytes = (int)max64(element_bytes << out_swizzle->vector.bits, AMD_REGISTER_BYTES);
  plan.phase[0] = chip->write_phase[floor_log2(access_bytes / AMD_REGISTER_BYTES)];
  plan.phase[1] = chip->read_phase[floor_log2(access_bytes / AMD_REGISTER_BYTES)];
  int row_bits = floor_log2(chip->lds_row_bytes / element_bytes);
  for (int t = 0; t < AMD_LANE_BITS; ++t) place(&plan, writer->of[t], row_bits);
  place_any(&plan, row_bits);
  int first_bank_bit = floor_log2(access_bytes / element_bytes);
  plan.bank_mask = ((1 << plan.next_position) - 1) & -(1 << first_bank_bit);

  place_any(&plan, 31);
  number_panels(&plan);
  for (int side = 0; side < 2; ++side)
    for (int t = 0; t < AMD_LANE_BITS; ++t)
      choose_flip(&plan, plan.side[side]->of[t], first_bank_bit);
}
