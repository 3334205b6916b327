// Block masks on the host. The caller's lists, or a survey of a dense mask, give a map of the
// blocks. Each launch then gets that map as lists of runs, along the axis that it loops over.
#ifndef TDKIT_TD_KERNELS_HOST_BLOCKS_H
#define TDKIT_TD_KERNELS_HOST_BLOCKS_H

#include "td_kernels/host/problem.h"

typedef enum { BLOCK_DEAD, BLOCK_PARTIAL, BLOCK_FULL } block_state_t;

enum { AXIS_QUERY = AXIS_TOKEN, AXIS_KEY = AXIS_LAST };

typedef struct {
  uint8_t *states;   // Row-major; NULL if there is no block mask. The caller frees it.
  int64_t shape[4];  // [sequences or 1, heads or 1, blocks of queries, blocks of keys]
  int64_t sides[4];  // Of a block, along AXIS_QUERY and AXIS_KEY.
  bool is_surveyed;
} block_map_t;

// All of its blocks start dead. A failure of these functions goes to `plan`.
block_map_t blocks_allocate(plan_t *plan, const problem_t *problem, int64_t sequences,
                            int64_t heads, int64_t query_side, int64_t key_side);

// The states of one block of queries. `head` counts the map's heads of all sequences.
static inline uint8_t *blocks_row(const block_map_t *map, int64_t head, int64_t row) {
  return map->states + (((head * map->shape[AXIS_QUERY]) + row) * map->shape[AXIS_KEY]);
}

// block_lists.c: reads and checks the caller's lists.
block_map_t blocks_from_lists(plan_t *plan, const problem_t *problem);

// survey.c: finds the blocks of `mask` and `bias`, now. Gives no map where that cannot be done.
block_map_t blocks_from_survey(plan_t *plan, const problem_t *problem);

// For a kernel whose programs each own a part of the axis `owned`.
void blocks_bind(plan_t *plan, launch_t *launch, const block_map_t *map, int owned);

// How many tiles of `side` cover `length` of the axis that the launch's programs own.
int64_t blocks_count_tiles(const launch_t *launch, int64_t length, int64_t side);

#endif  // TDKIT_TD_KERNELS_HOST_BLOCKS_H
