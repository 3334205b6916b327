#include "td_kernels/host/blocks.h"

#include <stdlib.h>

#include "base/numbers.h"

block_map_t blocks_allocate(plan_t *plan, const problem_t *problem, int64_t sequences,
                            int64_t heads, int64_t query_side, int64_t key_side) {
  block_map_t map = {.shape = {sequences, heads}};
  const int64_t lengths[] = {[AXIS_QUERY] = problem->queries, [AXIS_KEY] = problem->key_capacity};
  const int64_t sides[] = {[AXIS_QUERY] = query_side, [AXIS_KEY] = key_side};
  for (int axis = AXIS_QUERY; axis <= AXIS_KEY; ++axis) {
    map.sides[axis] = max64(min64(sides[axis], lengths[axis]), 1);
    map.shape[axis] = max64(ceil_div(lengths[axis], map.sides[axis]), 1);
  }
  if (plan->status != TD_OK) return map;
  map.states = calloc((size_t)max64(sequences * heads, 1),
                      (size_t)(map.shape[AXIS_QUERY] * map.shape[AXIS_KEY]));
  if (!map.states) plan->status = error_out_of_memory(plan->error);
  return map;
}

// A row or a column of the map.
typedef struct {
  const uint8_t *states;
  int64_t step, count, side;
} line_t;

static line_t line_of(const block_map_t *map, int owned, int64_t index) {
  const uint8_t *head = blocks_row(map, index / map->shape[owned], 0);
  int64_t block = index % map->shape[owned];
  int64_t width = map->shape[AXIS_KEY];
  if (owned == AXIS_QUERY) return (line_t){head + (block * width), 1, width, map->sides[AXIS_KEY]};
  return (line_t){head + block, width, map->shape[AXIS_QUERY], map->sides[AXIS_QUERY]};
}

static int64_t end_of_run(line_t line, int64_t block, block_state_t state) {
  while (block < line.count && line.states[block * line.step] == state) ++block;
  return block;
}

// Returns the length of the line's list, and writes it to `list`, which is zeros, unless NULL.
static int64_t list_runs(line_t line, int32_t *list) {
  int64_t length = RUNS_FIRST_PAIR;
  for (int64_t begin = end_of_run(line, 0, BLOCK_DEAD); begin < line.count;) {
    int64_t middle = end_of_run(line, begin, BLOCK_FULL);
    int64_t end = end_of_run(line, middle, BLOCK_PARTIAL);
    if (list) {
      list[length] = (int32_t)(begin * line.side);
      list[length + 1] = (int32_t)(middle * line.side);
      list[length + 2] = list[RUNS_END] = (int32_t)(end * line.side);
      list[RUNS_BEGIN] = list[RUNS_FIRST_PAIR];
      ++list[RUNS_PAIR_COUNT];
    }
    length += RUNS_PAIR_SIZE;
    begin = end_of_run(line, end, BLOCK_DEAD);
  }
  return length;
}

void blocks_bind(plan_t *plan, launch_t *launch, const block_map_t *map, int owned) {
  if (!map->states) return;
  int64_t lines = map->shape[AXIS_BATCH] * map->shape[AXIS_HEAD] * map->shape[owned];
  int64_t width = 0;
  for (int64_t i = 0; i < lines; ++i) width = max64(width, list_runs(line_of(map, owned, i), NULL));
  if (width == 0) return;
  int64_t shape[] = {map->shape[AXIS_BATCH], map->shape[AXIS_HEAD], map->shape[owned], width};
  td_tensor_t runs = plan_workspace(plan, 4, shape);
  if (plan->status != TD_OK) return;
  runs.dtype = TD_DTYPE_I32;  // As wide as the workspace's f32.
  int32_t *lists = calloc((size_t)lines, (size_t)width * sizeof *lists);
  for (int64_t i = 0; lists && i < lines; ++i)
    list_runs(line_of(map, owned, i), lists + (i * width));
  plan->status = lists ? plan_write(plan, runs.data, lists, (size_t)(lines * width) * sizeof *lists)
                       : error_out_of_memory(plan->error);
  free(lists);
  launch_tensor(launch, TENSOR_RUNS, runs);
  launch_int(launch, SCALAR_BLOCK, map->sides[owned]);
  launch->variant.constants[CONSTANT_SURVEYED] = map->is_surveyed;
}

int64_t blocks_count_tiles(const launch_t *launch, int64_t length, int64_t side) {
  if (!launch->variant.has_scalar[SCALAR_BLOCK]) return ceil_div(length, side);
  int64_t block = launch_count(launch, SCALAR_BLOCK);
  return (length / block * ceil_div(block, side)) + ceil_div(length % block, side);
}
