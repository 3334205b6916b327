// Elements and where they lie. Every layout, transpose and broadcast is one kind of matrix, so
// each instruction is written once for all of them.
#ifndef SIM_ASCEND_MATRIX_H
#define SIM_ASCEND_MATRIX_H

#include <stddef.h>

#include "base/numbers.h"
#include "sim/ascend/instruction.h"

enum {
  NPU_BLOCK_BYTES = 32,    // The unit of on-chip addresses and rows.
  NPU_REPEAT_BYTES = 256,  // What the vector unit takes at a time.
  NPU_FRACTAL_ROWS = 16,
};

// The byte offsets along one axis. Indices come in groups of 2^shift, such as the columns of a
// fractal: neighbours in a group are `inner` bytes apart, and the groups `outer` bytes.
typedef struct {
  int shift;
  int64_t inner, outer;
} npu_axis_t;

typedef struct {
  uint8_t *base;
  npu_type_t type;
  npu_axis_t down, across;
  int rows, cols;
} npu_matrix_t;

// An axis that is one group.
static inline npu_axis_t npu_even_axis(int64_t step) { return (npu_axis_t){30, step, 0}; }

static inline int64_t npu_axis_offset(npu_axis_t axis, int index) {
  return (index >> axis.shift) * axis.outer + (index & ((1 << axis.shift) - 1)) * axis.inner;
}

static inline uint8_t *npu_at(const npu_matrix_t *matrix, int row, int col) {
  return matrix->base + npu_axis_offset(matrix->down, row) + npu_axis_offset(matrix->across, col);
}

int npu_size_of(npu_type_t type);
const char *npu_type_name(npu_type_t type);
static inline bool npu_is_float(npu_type_t type) { return type <= NPU_BF16; }
static inline int npu_per_block(npu_type_t type) { return NPU_BLOCK_BYTES / npu_size_of(type); }

// The least and greatest values of a type; infinities for floats.
double npu_lowest(npu_type_t type);
double npu_highest(npu_type_t type);

npu_matrix_t npu_transposed(npu_matrix_t matrix);

// Where the matrix has fractals, the part must start on one or stay inside one.
npu_matrix_t npu_part(npu_matrix_t matrix, int row, int col, int rows, int cols);

// A matrix of any size whose every element is `value`, held in `storage`.
npu_matrix_t npu_constant(npu_type_t type, double value, uint64_t *storage);

void npu_read_row(const npu_matrix_t *matrix, int row, int count, double *values);
void npu_write_row(const npu_matrix_t *matrix, int row, int count, const double *values);

// Fills `dst` bit for bit from `src`, whose elements have the same size.
void npu_copy(npu_matrix_t dst, npu_matrix_t src);
void npu_fill(npu_matrix_t dst, double value);

// Poison is what unwritten memory holds: a NaN in every float type, with a payload that survives
// arithmetic and conversion, so that a result which depends on it can be told from other NaNs.
void npu_poison(void *bytes, size_t count);
bool npu_holds_poison(npu_matrix_t matrix);

#endif  // SIM_ASCEND_MATRIX_H
