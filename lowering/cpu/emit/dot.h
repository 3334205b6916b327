// What the two forms of cpu.dot share.
#ifndef TDKIT_LOWERING_CPU_EMIT_DOT_H
#define TDKIT_LOWERING_CPU_EMIT_DOT_H

#include "lowering/cpu/dots.h"
#include "lowering/cpu/emit/emitter.h"

typedef struct {
  MlirOperation op;
  MlirOperation prefetch;  // May be null.
  const buffer_t *result;
  const dot_instruction_t *instruction;
  int lane_axis, row_axis, lanes;
  int vector_factor, element_factor;  // DOT_LHS and DOT_RHS, in some order.
  blocking_t block;                   // Those at the edges are smaller.
  int64_t unroll;
  ir_values_t initial;  // What the sums of each column of vectors start from, unless it is zero.
} dot_t;

// One of the dot's range operands, for an axis of its result.
MlirValue dot_range_end(emitter_t *e, const dot_t *dot, int axis);

// The dot's instruction: `sum` plus the products of `x` and `y`.
MlirValue dot_multiply_add(emitter_t *e, const dot_t *dot, MlirValue x, MlirValue y, MlirValue sum);

// Adds the accumulator to `sum`, and stores that at a point of the result.
void dot_finish(emitter_t *e, const dot_t *dot, const point_t *at, MlirValue sum);

void dot_along_terms(emitter_t *e, const dot_t *dot);

#endif
