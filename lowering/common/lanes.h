// Index tensors as scalars.
//
// Most integer and pointer tensors in a kernel are regular: element i is
// first + sum(i[d] * steps[d]). A reader recovers `first` and `steps` as scalar IR, so that
// questions about a whole tensor become questions about scalars, which range.h can answer or the
// kernel can ask at run time. It emits freely; what stays unused is left to canonicalisation.
//
// Sums and products are regular even when they wrap around. Widening, comparing and dividing are
// so only while nothing does. The reader proves that where it can and collects the rest in `guard`.
#ifndef TDKIT_LOWERING_COMMON_LANES_H
#define TDKIT_LOWERING_COMMON_LANES_H

#include "dialect/ir_build.h"
#include "lowering/common/range.h"

enum { LANES_MAX_RANK = 6 };

typedef struct {
  int rank;
  int64_t shape[LANES_MAX_RANK];
  MlirValue first;
  MlirValue steps[LANES_MAX_RANK];  // Typed as `first`, or i64 for pointers. 0 along unit axes.
} lanes_t;

// An element of a mask is true if `flag` is, and all the margins are at least 0 there.
typedef struct {
  MlirValue flag;
  VEC(lanes_t) margins;  // i64, and never wrapping.
} mask_t;

typedef struct {
  ir_builder_t b;
  ranges_t *ranges;
  MlirValue guard;        // All that was read is right if this i1 is true.
  bool fails_at_edges;    // The guard is about more than wrap-around, and false for some blocks.
  MlirValue obstacle;     // After a failure: the value that could not be read,
  const char *objection;  // and what is wrong with it.
  map_t known;
  int budget;
} lanes_reader_t;

// A reader that emits in front of `op`. `analyses` is the cache of ranges_in.
lanes_reader_t lanes_reader_before(map_t *analyses, MlirOperation op);

// Reads a scalar or tensor of integers or pointers.
bool lanes_read(lanes_reader_t *reader, MlirValue value, lanes_t *out_lanes);

// Reads the elements where `value`, an i1 or a tensor of them, equals `truth` (lanes_mask.c).
bool lanes_read_mask(lanes_reader_t *reader, MlirValue value, bool truth, mask_t *out_mask);

// An i1 that is true only if every element of `value` equals `truth`; null if it cannot be read.
MlirValue lanes_all(lanes_reader_t *reader, MlirValue value, bool truth);

// What lanes.c and lanes_mask.c share.

// Records why `value` cannot be read, unless a deeper cause is known. Always returns false.
bool lanes_refuse(lanes_reader_t *reader, MlirValue value, const char *objection);
// Reads `value` as exact i64 numbers that are small enough to subtract.
bool lanes_read_exact(lanes_reader_t *reader, MlirValue value, bool is_unsigned,
                      lanes_t *out_lanes);
// Applies a td.broadcast, td.reshape or td.transpose.
bool lanes_rearrange(lanes_reader_t *reader, MlirOperation op, lanes_t *lanes);
bool lanes_is_uniform(const lanes_t *lanes);
lanes_t lanes_difference(ir_builder_t *b, const lanes_t *x, const lanes_t *y);
// How far the greatest (or least) element of exact lanes lies from the first.
MlirValue lanes_reach(ir_builder_t *b, const lanes_t *lanes, bool upwards);

#endif
