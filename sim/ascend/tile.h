// Tiles as operands: the rules that all of them obey, and checked access to their elements.
#ifndef SIM_ASCEND_TILE_H
#define SIM_ASCEND_TILE_H

#include "sim/ascend/machine.h"
#include "sim/ascend/matrix.h"

#define NPU_TYPE(type) (1U << (type))
enum {
  NPU_FLOATS = NPU_TYPE(NPU_F32) | NPU_TYPE(NPU_F16),
  NPU_NUMBERS = NPU_FLOATS | NPU_TYPE(NPU_I16) | NPU_TYPE(NPU_I32),
  NPU_WORDS = NPU_TYPE(NPU_I16) | NPU_TYPE(NPU_U16) | NPU_TYPE(NPU_I32) | NPU_TYPE(NPU_U32),
  NPU_INTEGERS = NPU_WORDS | NPU_TYPE(NPU_I8) | NPU_TYPE(NPU_U8),
  NPU_UP_TO_32_BITS = NPU_INTEGERS | NPU_FLOATS | NPU_TYPE(NPU_BF16),
};

// Whether neighbours in memory are neighbours in a column.
static inline bool npu_is_by_column(const npu_tile_t *tile) {
  return tile->layout == NPU_COL_MAJOR || tile->layout == NPU_ZN;
}

// Size, alignment, layout and extents.
void npu_check_tile(npu_machine_t *m, const npu_tile_t *tile);
void npu_require_type(npu_machine_t *m, const npu_tile_t *tile, unsigned types);

// A row-major tile in UB, of the given type and valid extents.
void npu_require_rows(npu_machine_t *m, const npu_tile_t *tile, npu_type_t type, int rows,
                      int cols);

// Reports operands that share bytes. With `may_coincide`, they may lie exactly on each other.
void npu_require_apart(npu_machine_t *m, const npu_tile_t *a, const npu_tile_t *b,
                       bool may_coincide);

// All of the tile, and its valid region.
npu_matrix_t npu_whole(npu_machine_t *m, const npu_tile_t *tile);
npu_matrix_t npu_valid(npu_machine_t *m, const npu_tile_t *tile);

// These record the current event's access to `region` of the tile, and return the region.
npu_matrix_t npu_reading(npu_machine_t *m, const npu_tile_t *tile, npu_matrix_t region);
npu_matrix_t npu_writing(npu_machine_t *m, npu_tile_t *tile, npu_matrix_t region);

// Poisons the instruction's scratch tile, which must have `bytes` and overlap no other operand.
void npu_use_scratch(npu_machine_t *m, const npu_instruction_t *in, const npu_tile_t *scratch,
                     int bytes);

// From the first to the last byte of the tile's valid elements.
npu_span_t npu_span_of(const npu_tile_t *tile);

#endif  // SIM_ASCEND_TILE_H
