// Reads the storage level, which plan/ writes and emit/ turns into loops. dialect/cpu/CpuOps.td
// says what its places, expressions and statements are.
#ifndef TDKIT_LOWERING_CPU_STORAGE_H
#define TDKIT_LOWERING_CPU_STORAGE_H

#include "dialect/ir_build.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/pointer_access.h"

enum { DOT_MAX_VECTORS = 32 };  // In a register block.
enum { REDUCE_CHAINS = 4 };     // Independent accumulators, which cover the combiner's latency.
enum { PACKED_BYTES = 4 };      // What neighbours along a packed axis share.

bool storage_is_place(MlirValue tile);
bool storage_is_expression(MlirOperation op);
static inline bool storage_is_outcome(MlirValue tile) {
  return !storage_is_place(tile) && !storage_is_expression(ir_producer(tile));
}

static inline int storage_lane_axis(MlirValue place) {
  return (int)ir_int_attr(ir_producer(place), "lane_axis", axes_innermost(ir_type(place)));
}
static inline int storage_packed_axis(MlirValue place) {
  return (int)ir_int_attr(ir_producer(place), "packed_axis", NO_AXIS);
}

bool storage_is_write(MlirOpOperand use);  // Whether a statement fills the buffer that it uses so.

// How much of an axis of `type` a statement computes at a time: one panel, or all of it.
int64_t storage_extent(MlirOperation statement, MlirType type, int axis);

// Whether the addresses from `low` up to `high` are outside each such pair in `written`.
MlirValue storage_is_spared(ir_builder_t *b, MlirValue low, MlirValue high, ir_values_t written);

// The statements that read or write `place`, directly or through expressions.
ir_ops_t storage_statements_using(arena_t *arena, MlirValue place);

#endif
