// Loops over the live blocks of a block mask.
//
// A program owns some queries and loops over keys, or the other way round. What it owns lies in one
// block, whose list (variant.h) gives the live part of the other axis as runs of neighbouring
// blocks. Within a run, addresses follow from the loop's index, so targets can fetch ahead.
#ifndef TDKIT_TD_KERNELS_RUNS_H
#define TDKIT_TD_KERNELS_RUNS_H

#include "td_kernels/sequence.h"

typedef struct {
  td_value_t begin, end;
} range_t;

// The positions that tile number `tile` owns, if tiles of `side` cover each block in turn. `end`
// does not exist without a block mask.
range_t runs_owned(const frame_t *f, td_value_t tile, int side);

// The queries of one head in tile number `tile`.
queries_t runs_owned_queries(const sequence_t *sequence, td_value_t head, td_value_t tile);

typedef struct {
  const frame_t *f;
  view_t list;    // Absent without a block mask. Then `range` is the only run.
  range_t range;  // Runs are cut down to it.
  // Whether full runs share the loop of the others, and are told apart at run time. That is slower
  // but makes half the code.
  bool shares_loop;
} runs_t;

// The runs within `range` of the program that owns `position`.
runs_t runs_of(const sequence_t *sequence, td_value_t head, td_value_t position, range_t range,
               bool shares_loop);

typedef struct {
  range_t range;
  bool is_full;        // Known now: the masks need not be built at all.
  td_value_t if_full;  // Or, if this exists, known when the kernel runs.
  td_value_t entry;    // The index of the loop over the list, if there is one.
  bool exists;
} run_t;

// `end`, or the end of the run if that comes first: a tile must not reach past its run.
td_value_t run_cut(const run_t *run, td_value_t end);
keys_t run_keys_at(const run_t *run, const sequence_t *sequence, td_value_t head, td_value_t slot);

// Like TD_FOR, but the C body may run twice: for full runs, and for the others.
// NOLINTBEGIN(bugprone-macro-parentheses): `run` is a name being declared
#define FOR_EACH_RUN(run, runs, /*variables*/...)                                                 \
  for (run_t run =                                                                                \
           runs_enter(runs, (td_value_t *const[]){NULL, __VA_ARGS__}, 1 + TD_COUNT(__VA_ARGS__)); \
       run.exists; run = runs_next(runs, &run))
// NOLINTEND(bugprone-macro-parentheses)
run_t runs_enter(const runs_t *runs, td_value_t *const *variables, size_t count);
run_t runs_next(const runs_t *runs, const run_t *run);

#endif  // TDKIT_TD_KERNELS_RUNS_H
