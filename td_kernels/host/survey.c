// Runs the survey kernel on a dense mask and bias, and makes a map of blocks from its findings.
#include <stdlib.h>

#include "base/numbers.h"
#include "td_kernels/host/blocks.h"
#include "td_kernels/host/list.h"

static bool can_survey(const plan_t *plan, const problem_t *p) {
  const td_attention_t *a = p->attention;
  // The host waits for the findings, which would stall a stream and fail in a captured one. A
  // bundle need not hold the kernels.
  if (plan->stream || plan->library->is_bundle) return false;
  if (a->score_rule || a->mask_rule || tensor_is_given(&a->page_table)) return false;
  if (!p->sequences || !p->heads || !p->queries || !p->keys) return false;
  // In decode the heads of a group share one read of the keys, but only if they share their blocks.
  int64_t group = p->heads / p->kv_heads;
  if (group > 1 && p->queries <= group && problem_masks_vary(a, AXIS_HEAD)) return false;
  if (!tensor_is_given(&a->bias)) return tensor_is_given(&a->mask);
  // The survey knows nothing of positions, and an element of the bias that they hide may hold any
  // bits.
  return !a->causal && !a->window_left && !a->window_right && !problem_has_lengths(p);
}

// `full`, or 1 if neither the mask nor the bias changes along `axis`.
static int64_t varying_size(const td_attention_t *a, int axis, int64_t full) {
  return problem_masks_vary(a, axis) ? full : 1;
}

static td_grid_t strip_grid(const launch_t *launch, const tiles_t *tiles) {
  (void)tiles;
  return launch->extent;
}

static td_status_t run_survey(const plan_t *parent, const problem_t *p, int64_t queries,
                              td_tensor_t findings) {
  plan_t plan;
  RETURN_IF_ERROR(plan_start(&plan, parent->library, NULL, parent->error));
  launch_t *launch = plan_add(&plan, KERNEL_SURVEY);
  launch_broadcast(launch, TENSOR_MASK, p->attention->mask, p->keys);
  launch_broadcast(launch, TENSOR_BIAS, p->attention->bias, p->keys);
  launch_tensor(launch, TENSOR_OUT, findings);
  launch->variant.tensors[TENSOR_OUT].is_aligned = false;  // Or it would depend on the length.
  launch_int(launch, SCALAR_ROWS, queries);
  launch_int(launch, SCALAR_COLUMNS, p->keys);
  launch->variant.constants[CONSTANT_ONE_ROW] = queries == 1;
  launch->grid = strip_grid;
  launch->extent = (td_grid_t){findings.shape[AXIS_QUERY], findings.shape[AXIS_HEAD],
                               findings.shape[AXIS_BATCH]};
  return plan_run(&plan);
}

// A faint key has a weight of exactly zero for a query that also sees a bright one. For any other
// query, such as one in padding, the faint keys are all that it has.
static block_state_t state_in_strip(const float *strip, int64_t block) {
  const float *levels = strip + SURVEY_FIRST_BLOCK + (2 * block);
  level_t dead = (level_t)strip[SURVEY_DIMMEST_QUERY] >= LEVEL_BRIGHT ? LEVEL_FAINT : LEVEL_HIDDEN;
  if ((level_t)levels[1] <= dead) return BLOCK_DEAD;
  return (level_t)levels[0] == LEVEL_PLAIN ? BLOCK_FULL : BLOCK_PARTIAL;
}

static void fill_map(const block_map_t *map, const list_t *findings) {
  enum { STRIPS_IN_BLOCK = SURVEY_BLOCK / SURVEY_ROWS };
  const int64_t *shape = findings->tensor->shape;
  const float *strip = (const float *)findings->memory;
  for (int64_t head = 0; head < shape[AXIS_BATCH] * shape[AXIS_HEAD]; ++head) {
    for (int64_t i = 0; i < shape[AXIS_QUERY]; ++i, strip += shape[AXIS_LAST]) {
      uint8_t *row = blocks_row(map, head, i / STRIPS_IN_BLOCK);
      for (int64_t block = 0; block < (shape[AXIS_LAST] - SURVEY_FIRST_BLOCK) / 2; ++block) {
        block_state_t state = state_in_strip(strip, block);
        row[block] = i % STRIPS_IN_BLOCK == 0 || row[block] == state ? state : BLOCK_PARTIAL;
      }
    }
  }
}

block_map_t blocks_from_survey(plan_t *plan, const problem_t *problem) {
  if (!can_survey(plan, problem)) return (block_map_t){0};
  const td_attention_t *a = problem->attention;
  int64_t queries = varying_size(a, AXIS_QUERY, problem->queries);
  int64_t shape[] = {varying_size(a, AXIS_BATCH, problem->sequences),
                     varying_size(a, AXIS_HEAD, problem->heads), ceil_div(queries, SURVEY_ROWS),
                     SURVEY_FIRST_BLOCK + (2 * ceil_div(problem->keys, SURVEY_BLOCK))};
  td_tensor_t on_device = plan_workspace(plan, 4, shape);
  list_t findings = {&on_device};
  if (plan->status == TD_OK) plan->status = run_survey(plan, problem, queries, on_device);
  if (plan->status == TD_OK)
    plan->status = list_read(plan->library->device, NULL, &findings, plan->error);
  block_map_t map = blocks_allocate(plan, problem, shape[AXIS_BATCH], shape[AXIS_HEAD],
                                    queries == 1 ? problem->queries : SURVEY_BLOCK, SURVEY_BLOCK);
  map.is_surveyed = true;
  if (map.states && findings.memory) fill_map(&map, &findings);
  free(findings.memory);
  return map;
}
