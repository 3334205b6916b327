// Index tensors as scalars.
//
// Most integer and pointer tensors in a kernel are regular: element i is
// first + sum(i[d] * steps[d]). A reader recovers `first` and `steps` as scalar IR, so that
// questions about a whole tensor become questions about scalars, which range.h can answer or the
// kernel can ask at run time. It emits freely; what stays unused is left to canonicalisation.
//
// Sums and products are regular even when they wrap around. Widening, comparing and dividing are
// so only while nothing does. The reader proves that where it can and collects the rest in `guard`.
#ifndef TDKIT_LOWERING_ANALYSIS_AFFINE_TENSOR_H
#define TDKIT_LOWERING_ANALYSIS_AFFINE_TENSOR_H

#include "lowering/analysis/access.h"
#include "lowering/analysis/range.h"

enum { AFFINE_MAX_RANK = 6 };

typedef struct {
  int rank;
  int64_t shape[AFFINE_MAX_RANK];
  MlirValue first;
  MlirValue steps[AFFINE_MAX_RANK];  // Typed as `first`, or i64 for pointers. 0 along unit axes.
} affine_t;

// An element of a mask is true if `flag` is, and all the margins are at least 0 there.
typedef struct {
  MlirValue flag;
  VEC(affine_t) margins;  // i64, and never wrapping.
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
} affine_reader_t;

// A reader that emits in front of `op`. `analyses` is the cache of ranges_in.
affine_reader_t affine_reader_before(map_t *analyses, MlirOperation op);

// Reads a scalar or tensor of integers or pointers.
bool affine_read(affine_reader_t *reader, MlirValue value, affine_t *out_affine);

// Reads the elements where `value`, an i1 or a tensor of them, equals `truth` (affine_mask.c).
bool affine_read_mask(affine_reader_t *reader, MlirValue value, bool truth, mask_t *out_mask);

// An i1 that is true only if every element of `value` equals `truth`; null if it cannot be read.
MlirValue affine_all(affine_reader_t *reader, MlirValue value, bool truth);

// Narrows `access` to where first + i * step >= 0, if `margin` varies along one axis only.
bool affine_narrow(ir_builder_t *b, const affine_t *margin, access_t *access);

// What affine_tensor.c and affine_mask.c share.

// Records why `value` cannot be read, unless a deeper cause is known. Always returns false.
bool affine_refuse(affine_reader_t *reader, MlirValue value, const char *objection);
// Reads `value` as exact i64 numbers that are small enough to subtract.
bool affine_read_exact(affine_reader_t *reader, MlirValue value, bool is_unsigned,
                       affine_t *out_affine);
// Applies a td.broadcast, td.reshape or td.transpose.
bool affine_rearrange(affine_reader_t *reader, MlirOperation op, affine_t *affine);
bool affine_is_uniform(const affine_t *affine);
affine_t affine_difference(ir_builder_t *b, const affine_t *x, const affine_t *y);
// How far the greatest (or least) element of exact tensors lies from the first.
MlirValue affine_reach(ir_builder_t *b, const affine_t *affine, bool upwards);

#endif
