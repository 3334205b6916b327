// The window of a block access, which is its real elements as opposed to its padding, in the terms
// of a two-dimensional transfer. All of it folds to constants where the bounds are known.
#ifndef TDKIT_LOWERING_ASCEND_WINDOW_H
#define TDKIT_LOWERING_ASCEND_WINDOW_H

#include "lowering/analysis/access.h"

// Narrows `axis` to `size` elements from the i32 `offset`, which stay inside the block.
void window_cut(ir_builder_t *b, access_t *access, int axis, MlirValue offset, int64_t size);

// Grows `axis` to `size` with elements that are not real.
void window_grow(ir_builder_t *b, access_t *access, int axis, int64_t size);

// Exchanges the axes `a` and `b`.
void window_swap(access_t *access, int a, int b);

// Which of the last two axes is known to be contiguous; or -1.
int window_matrix_columns(const access_t *access);

bool window_pads_with_zero(const access_t *access);

// Whether all bits of the scalar `padding` are zero.
MlirValue window_is_zero(ir_builder_t *b, MlirValue padding);

// The real elements of one axis, as i32.
typedef struct {
  MlirValue first, end;
} extent_t;

typedef struct {
  MlirValue origin;
  MlirValue stride;  // Between rows, as i64.
  extent_t rows, columns;
  MlirValue is_whole;    // Every element is real.
  MlirValue has_any;     // Some element is.
  MlirValue is_regular;  // Rows do not overlap, and their stride is within what one transfer takes.
} window_t;

// All axes but `rows` (-1 for none) and `columns` must have size 1.
window_t window_of(ir_builder_t *b, const access_t *access, int rows, int columns,
                   int64_t max_stride);

// The signed x <= y, folded if both are constants.
MlirValue window_at_most(ir_builder_t *b, MlirValue x, MlirValue y);

#endif
