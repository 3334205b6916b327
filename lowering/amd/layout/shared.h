// How ops use LDS, the memory that a workgroup shares.
//
// An op that moves elements between waves has a buffer to itself: it writes, waits at a barrier and
// reads. The buffer is free again once every wave has passed one more barrier.
#ifndef TDKIT_LOWERING_AMD_LAYOUT_SHARED_H
#define TDKIT_LOWERING_AMD_LAYOUT_SHARED_H

#include "lowering/amd/layout/layout.h"

// The size of `op`'s buffer, given the layouts; 0 if it needs none.
int64_t amd_shared_bytes(MlirOperation op);

// Reductions and scans fold their axis one coordinate bit at a time, in this order.
typedef struct {
  int bit;
  int thread_bit;  // The one that supplies `bit`, or -1.
  int64_t done;    // The coordinate bits folded before.
  // A reduction can fold several bits of the wave number after one exchange, if it has as many lane
  // bits to spare: each lane reads the result of another wave. `thread_bit` is then a lane bit.
  int wave_bit;   // The one that supplied `bit` before such an exchange, or 0.
  int slot_mask;  // For a step that begins with an exchange: the id bits in which results differ,
  int64_t bytes;  // and the LDS that they take, all of one operand after all of the one before.
} amd_fold_step_t;

enum { AMD_MAX_FOLD_STEPS = 64 };

int amd_fold_steps(MlirOperation op, amd_fold_step_t out_steps[AMD_MAX_FOLD_STEPS]);

// Where elements lie in the buffer of a tile.relayout. The offset of a point, in elements, is the
// XOR of `flips` over the bits of its coordinates plus the sum of their `steps`.
typedef struct {
  amd_vector_t vector;  // These are neighbours in LDS, and in registers on both sides.
  int32_t flips[IR_MAX_RANK][32], steps[IR_MAX_RANK][32];
} amd_swizzle_t;

// Takes no more room than the tensor, and spreads each phase of either side over all the banks.
void amd_choose_swizzle(const amd_chip_t *chip, const amd_layout_t *writer,
                        const amd_layout_t *reader, int element_bytes, amd_swizzle_t *out_swizzle);

#endif
