// tile.read and tile.write as one record, for the passes that inspect or rebuild them.
#ifndef TDKIT_LOWERING_ANALYSIS_ACCESS_H
#define TDKIT_LOWERING_ANALYSIS_ACCESS_H

#include "dialect/ir_build.h"

enum { ACCESS_MAX_RANK = 5 };

// Element i lies at origin + sum(i[d] * strides[d]), counted in elements. It is real (read or
// written, as opposed to padding) if `enabled` and lower[d] <= i[d] < upper[d] in every axis.
// Strides and bounds are i64, and may be anything: bounds are not clamped to the block, and strides
// may be zero or negative.
typedef struct {
  int rank;
  int64_t shape[ACCESS_MAX_RANK];
  MlirType element;
  MlirValue origin, enabled;
  MlirValue padding;      // Reads only.
  MlirValue value;        // Writes only.
  MlirAttribute combine;  // The atomic operation of a write, such as "add"; or null.
  MlirValue strides[ACCESS_MAX_RANK], lower[ACCESS_MAX_RANK], upper[ACCESS_MAX_RANK];
} access_t;

// Where the bounds stand among the operands, for passes that change one in place.
static inline int access_lower_operand(int rank, int axis) { return 3 + rank + axis; }
static inline int access_upper_operand(int rank, int axis) { return 3 + 2 * rank + axis; }

static inline bool is_access(MlirOperation op) {
  return IR_IS_ANY(op, OP_TILE_READ, OP_TILE_WRITE);
}

// `op` must be a tile.read or a tile.write.
access_t access_of(MlirOperation op);

// An access to all of a `block` tensor. The caller adds origin, strides, and padding or value.
access_t access_unbounded(ir_builder_t *b, MlirType block);

MlirType access_block(const access_t *access);  // The tensor that it reads or writes.

// A tile.write if `access` has a value, else a tile.read.
MlirOperation access_build(ir_builder_t *b, const access_t *access);

// td.add_ptr, on scalars or tensors; `pointer` itself if `elements` is the constant 0.
MlirValue access_advance(ir_builder_t *b, MlirValue pointer, MlirValue elements);

// Clamps `bound` to [0, size], as an i32.
MlirValue access_clamp(ir_builder_t *b, MlirValue bound, int64_t size);

// False where the bound is a constant that cuts nothing off.
bool access_checks_lower(const access_t *access, int axis);
bool access_checks_upper(const access_t *access, int axis);
bool access_is_always_enabled(const access_t *access);
bool access_is_in_bounds(const access_t *access);  // Every element is real.

// The last axis whose stride is the constant 1, preferring one longer than 1; or -1.
int access_contiguous_axis(const access_t *access);

// Whether `op` is a guard of td-raise-pointers: an scf.if with block accesses in its `then` region
// and, as a fallback, the original pointer accesses in its `else` region.
bool access_is_guard(MlirOperation op);
// Whether `op` is directly in the `else` region of a guard, which seldom runs.
bool access_is_in_fallback(MlirOperation op);

#endif
