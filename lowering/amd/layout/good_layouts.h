// The layouts that the hardware prefers: for matrix instructions, and for memory.
#ifndef TDKIT_LOWERING_AMD_LAYOUT_GOOD_LAYOUTS_H
#define TDKIT_LOWERING_AMD_LAYOUT_GOOD_LAYOUTS_H

#include "lowering/amd/layout/layout.h"

// Dots are computed transposed, so that a lane has one row of the result. A row's maximum is then
// mostly local work, and the result is already the left operand of a next dot.

typedef struct {
  bool follows_dot;  // Its left operand comes from another dot.
  bool whole_rows;   // Its rows are reduced, or are the left operand of another dot.
} amd_dot_role_t;

int amd_mfma_size(const amd_config_t *config, ir_shape_t result, amd_dot_role_t role);
amd_layout_t amd_dot_result_layout(const amd_config_t *config, ir_shape_t result, int mfma_size,
                                   amd_dot_role_t role);

// The layouts of both operands. `mfma` is NULL for plain multiplications. `left_now`, unless NULL,
// is the layout that the left operand has already; it is kept if the instruction can take it.
void amd_dot_operand_layouts(const amd_config_t *config, MlirOperation dot, const amd_mfma_t *mfma,
                             const amd_layout_t *result, const amd_layout_t *left_now,
                             amd_layout_t out_operands[2]);

// The register bits along `axis` that a lane would like to read from LDS as one vector.
amd_vector_t amd_operand_vector(const amd_layout_t *operand, int axis, int element_bytes);

typedef struct {
  int axis;       // The contiguous one.
  int64_t width;  // The most elements that one access may move.
  int element_bytes;
  bool has_pointers;     // Each access then needs an address of its own.
  bool may_idle_waves;   // For the sake of the width.
  amd_vector_t for_lds;  // Bits to keep in registers too, so that LDS writes can be as wide.
} amd_traffic_t;

// Whether the tiles that `function` stores are only those that it loads. Its work is then all in
// addresses, and is least if the accesses are wide, even where that leaves some waves without any.
bool amd_only_copies(arena_t *arena, MlirOperation function);

// Neighbouring lanes get neighbouring addresses, and no thread gets a copy if that can be helped.
amd_layout_t amd_coalesced_layout(const amd_config_t *config, ir_shape_t shape,
                                  const amd_traffic_t *traffic);

#endif
