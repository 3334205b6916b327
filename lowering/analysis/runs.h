// Finds where a tile of integers or pointers advances evenly along one axis, through divisions,
// comparisons and loads, and builds the IR that says so.
//
// Steps and lengths are tiles themselves, but only their elements at the start of a run need ever
// be computed. A length of 1 is always right, and is what wrap-around or a negative dividend gives.
#ifndef TDKIT_LOWERING_ANALYSIS_RUNS_H
#define TDKIT_LOWERING_ANALYSIS_RUNS_H

#include "dialect/ir_build.h"

// From element i on, `value` advances by step[i] for length[i] elements.
typedef struct {
  MlirValue value;
  MlirValue step;    // As wide as `value`; i64 for pointers. Null where it is 0.
  MlirValue length;  // Of i64. Null where the run lasts to the end of the axis.
  int axis;
} runs_t;

typedef struct {
  ir_builder_t *b;
  int64_t size;  // Of the axis.
  map_t known;
  int budget;
  int64_t period;  // See tile.runs; 0 if there is no guessing.
  // Makes each length an i1, which says whether the run lasts for `size` elements. That takes far
  // fewer ops, and `size` may then be less than the axis.
  bool is_yes_or_no;
} runs_finder_t;

// For tiles of the shape of `tile`. It builds at `b`, and leaves what goes unused there.
runs_finder_t runs_finder(ir_builder_t *b, MlirValue tile, int axis);

// False if there is no telling, or if the tile takes too many ops to compute.
bool runs_find(runs_finder_t *f, MlirValue tile, int axis, runs_t *out_runs);

// Ends `runs` after `length` elements at the latest, unless that is null.
void runs_shorten(runs_finder_t *f, runs_t *runs, MlirValue length);

// For the devices, which gain only from runs of neighbours in memory.

// As runs_find, but false unless `pointers` are known or likely to advance by 1. Where they do
// not, runs have length 1.
bool runs_find_contiguous(runs_finder_t *f, MlirValue pointers, int axis, runs_t *out_runs);

// Whether the pointers of `access` have such runs along `axis`, and then their period. It leaves no
// op behind. The fallback of a guard counts only if ordinary blocks take it.
bool runs_are_contiguous(arena_t *arena, MlirOperation access, int axis, int64_t *out_period);

// Erases the unused ops from `first` up to the place of `b`.
void runs_erase_unused(ir_builder_t *b, MlirOperation first);

#endif
