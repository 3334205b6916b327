#include "lowering/amd/layout/layout_groups.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/pointer_access.h"

// A node of a union-find forest: a tensor, or an op that works element by element. Only a root's
// other fields count.
typedef struct group {
  struct group *parent;
  MlirType type;
  bool is_chosen;
  amd_layout_t layout;
  int mfma_size;
  bool has_dot, needs_whole_rows;
  int folded_axes;       // A bit for each axis that is reduced or scanned.
  MlirOperation access;  // The last block access in program order, or else the first one in runs.
} group_t;

struct amd_groups {
  arena_t *arena;
  const amd_config_t *config;
  ir_ops_t ops, shape_ops;
  map_t nodes, computable;
  VEC(group_t *) all;
};

// Grouping.

static group_t *group_at(amd_groups_t *groups, const void *key, MlirType type) {
  group_t *node = MAP_RECORD(&groups->nodes, key, group_t);
  if (!node->parent) {
    *node = (group_t){node, type};
    VEC_PUSH(groups->arena, &groups->all, node);
  }
  while (node->parent != node) {
    node->parent = node->parent->parent;
    node = node->parent;
  }
  return node;
}

bool amd_is_computable(const amd_groups_t *groups, MlirValue value) {
  return map_get(&groups->computable, value.ptr) != NULL;
}

// NULL for scalars and computable tensors.
static group_t *group_of(amd_groups_t *groups, MlirValue value) {
  if (!ir_is_tensor(ir_type(value)) || amd_is_computable(groups, value)) return NULL;
  return group_at(groups, value.ptr, ir_type(value));
}

static void join(group_t *a, group_t *b) {
  if (a && b) b->parent = a;
}

static group_t *taker_of(amd_groups_t *groups, MlirOperation op, int index) {
  MlirType type = ir_type(ir_operand(op, index));
  if (!ir_is_tensor(type) || ir_has(op, TRAIT_REARRANGES) ||
      (ir_is(op, OP_TD_DOT) && index != DOT_ACC) || (ir_is(op, OP_TD_TAKE) && index == 0))
    return NULL;
  if (ir_has(op, TRAIT_FLOW)) return group_of(groups, flow_destination(op, index));
  return group_at(groups, op.ptr, type);
}

static bool note_if_computable(amd_groups_t *groups, MlirOperation op) {
  if (!ir_has(op, TRAIT_ARITH | TRAIT_MATH | TRAIT_REARRANGES) &&
      !IR_IS_ANY(op, OP_TD_RANGE, OP_TD_SPLAT, OP_TD_ADD_PTR, OP_TD_PTR_CAST, OP_TILE_RUNS))
    return false;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (group_of(groups, ir_operand(op, i))) return false;
  for (int i = 0; i < ir_result_count(op); ++i)
    if (ir_is_tensor(ir_type(ir_result(op, i))))
      map_set(&groups->computable, ir_result(op, i).ptr, op.ptr);
  return true;
}

// What `result` must be spread like, besides the operands that lead to it.
static group_t *twin_of(amd_groups_t *groups, MlirOperation op, int index) {
  if (ir_is(op, OP_SCF_FOR)) return group_of(groups, loop_carried(op, index));
  if (ir_is(op, OP_SCF_WHILE)) return group_of(groups, ir_argument(ir_body(op, 1), index));
  if (ir_has(op, TRAIT_REARRANGES) || ir_is(op, OP_TD_HISTOGRAM) || ir_is(op, OP_SCF_IF))
    return NULL;
  if (ir_is(op, OP_TD_REDUCE)) return group_of(groups, ir_result(op, 0));
  return group_at(groups, op.ptr, ir_type(ir_result(op, index)));
}

static void group_around(amd_groups_t *groups, MlirOperation op) {
  if (note_if_computable(groups, op)) return;
  for (int i = 0; i < ir_operand_count(op); ++i)
    join(taker_of(groups, op, i), group_of(groups, ir_operand(op, i)));
  for (int i = 0; i < ir_result_count(op); ++i) {
    group_t *result = group_of(groups, ir_result(op, i));
    if (result) join(twin_of(groups, op, i), result);
  }
  if (ir_has(op, TRAIT_REARRANGES) || ir_is(op, OP_TD_REDUCE))
    VEC_PUSH(groups->arena, &groups->shape_ops, op);
}

static void note_role(amd_groups_t *groups, MlirOperation op) {
  if (ir_is(op, OP_TD_DOT)) {
    group_of(groups, ir_result(op, 0))->has_dot = true;
    group_t *left = group_of(groups, ir_operand(op, 0));
    if (left) left->needs_whole_rows = true;
  } else if (IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN)) {
    taker_of(groups, op, 0)->folded_axes |= 1 << ir_int_attr(op, "axis", 0);
    if (ir_int_attr(op, "axis", 0) == ir_rank(ir_type(ir_operand(op, 0))) - 1)
      taker_of(groups, op, 0)->needs_whole_rows = true;
  } else if (is_access(op)) {
    group_at(groups, op.ptr, (MlirType){NULL})->access = op;
  }
}

// A wide access spreads the other axes over more threads, which can cost a reduction along one of
// them more than a gather saves.
static void note_runs(amd_groups_t *groups, MlirOperation op) {
  int axis =
      IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC) ? pointer_access_run_axis(op) : -1;
  if (axis < 0) return;
  group_t *group = taker_of(groups, op, 0);
  if (!IR_EXISTS(group->access) && !(group->folded_axes & ~(1 << axis))) group->access = op;
}

// Choosing.

static void set_layout(group_t *group, const amd_layout_t *layout) {
  group->layout = *layout;
  group->is_chosen = true;
}

static bool spread_across(amd_groups_t *groups, MlirOperation op, int index) {
  group_t *from = ir_is(op, OP_TD_REDUCE) ? taker_of(groups, op, index)
                                          : group_of(groups, ir_operand(op, index));
  group_t *to = group_of(groups, ir_result(op, 0));
  if (!from || !to || from->is_chosen == to->is_chosen) return false;
  amd_layout_t layout;
  if (from->is_chosen ? !amd_layout_after(op, &from->layout, &layout)
                      : !amd_layout_before(op, index, &to->layout, &layout))
    return false;
  set_layout(from->is_chosen ? to : from, &layout);
  return true;
}

static void spread(amd_groups_t *groups) {
  for (bool changed = true; changed;) {
    changed = false;
    VEC_FOR_EACH(op, groups->shape_ops)
      for (int j = 0; j < ir_operand_count(op); ++j) changed |= spread_across(groups, op, j);
  }
}

static void choose_for_result(amd_groups_t *groups, MlirOperation dot) {
  group_t *result = group_of(groups, ir_result(dot, 0));
  if (result->is_chosen) return;
  const group_t *left = group_of(groups, ir_operand(dot, DOT_LHS));
  amd_dot_role_t role = {left && left->has_dot, result->needs_whole_rows};
  ir_shape_t shape = ir_shape(result->type);
  result->mfma_size = amd_mfma_size(groups->config, shape, role);
  amd_layout_t layout = amd_dot_result_layout(groups->config, shape, result->mfma_size, role);
  set_layout(result, &layout);
}

const amd_mfma_t *amd_plan_dot(amd_groups_t *groups, MlirOperation dot,
                               amd_layout_t out_operands[2]) {
  const group_t *result = group_of(groups, ir_result(dot, 0));
  const group_t *left = group_of(groups, ir_operand(dot, DOT_LHS));
  const amd_mfma_t *mfma =
      amd_mfma_for(groups->config->chip, groups->arena, dot, result->mfma_size);
  amd_dot_operand_layouts(groups->config, dot, mfma, &result->layout,
                          left && left->has_dot ? &left->layout : NULL, out_operands);
  return mfma;
}

static amd_traffic_t traffic_of(MlirType type, MlirOperation op) {
  amd_traffic_t traffic = {ir_rank(type) - 1, 1, ir_element_bytes(type)};
  if (!IR_EXISTS(op)) return traffic;
  if (!is_access(op))
    return (amd_traffic_t){pointer_access_run_axis(op), pointer_access_period(op),
                           ir_element_bytes(pointer_access_of(op).element), .has_pointers = true};
  access_t access = access_of(op);
  traffic.axis = (int)ir_int_attr(op, AMD_AXIS, access_contiguous_axis(&access));
  if (traffic.axis < 0) traffic.axis = access.rank - 1;
  traffic.width = ir_int_attr(op, AMD_WIDTH, amd_adds_in_pairs(op) ? 2 : 1);
  traffic.element_bytes = ir_element_bytes(access.element);
  return traffic;
}

amd_layout_t amd_access_layout(const amd_config_t *config, MlirType type, MlirOperation access) {
  amd_traffic_t traffic = traffic_of(type, access);
  return amd_coalesced_layout(config, ir_shape(type), &traffic);
}

static MlirOperation loop_around(MlirOperation op) {
  do op = ir_parent(op);
  while (IR_EXISTS(op) && !flow_is_loop(op));
  return op;
}

// An operand that is loaded once, and that no two waves share, is loaded as the dot needs it.
// Others go through LDS, from the layout that makes both the load and the LDS write wide.
static void choose_for_operand(amd_groups_t *groups, MlirOperation dot, int side) {
  group_t *group = group_of(groups, ir_operand(dot, side));
  if (!group || group->is_chosen || !IR_EXISTS(group->access)) return;
  amd_layout_t operands[2];
  amd_plan_dot(groups, dot, operands);
  amd_layout_t layout = operands[side];
  amd_traffic_t traffic = traffic_of(group->type, group->access);
  int k = layout.shape.rank - 1 - side;
  MlirOperation loop = loop_around(dot);
  bool is_streamed = IR_EXISTS(loop) && ir_is_inside(group->access, loop);
  if (is_streamed || traffic.axis != k || amd_copy_mask(&layout) >= AMD_LANES) {
    traffic.for_lds =
        amd_operand_vector(&layout, k, ir_element_bytes(ir_type(ir_operand(dot, side))));
    layout = amd_coalesced_layout(groups->config, layout.shape, &traffic);
  }
  set_layout(group, &layout);
  spread(groups);
}

// Large tensors go first, as a layout spreads from a tensor to its rows but not back.
static group_t *most_pressing(const amd_groups_t *groups) {
  group_t *best = NULL;
  int64_t best_weight = 0;
  VEC_FOR_EACH(group, groups->all) {
    if (group->parent != group || group->is_chosen) continue;
    int64_t weight = (2 * ir_element_count(group->type)) + IR_EXISTS(group->access);
    if (weight <= best_weight) continue;
    best = group;
    best_weight = weight;
  }
  return best;
}

amd_groups_t *amd_choose_layouts(arena_t *arena, const amd_config_t *config,
                                 MlirOperation function) {
  amd_groups_t *groups = ARENA_NEW(arena, amd_groups_t, 1);
  *groups = (amd_groups_t){arena, config, ir_collect(arena, function, OP_ANY), .nodes = {arena},
                           .computable = {arena}};
  for (int i = 0; i < groups->ops.count; ++i) group_around(groups, groups->ops.at[i]);
  for (int i = 0; i < groups->ops.count; ++i) note_role(groups, groups->ops.at[i]);
  for (int i = 0; i < groups->ops.count; ++i) note_runs(groups, groups->ops.at[i]);

  ir_ops_t dots = ir_collect(arena, function, OP_TD_DOT);
  VEC_FOR_EACH(dot, dots) choose_for_result(groups, dot);
  spread(groups);
  for (int i = 0; i < 2 * dots.count; ++i) choose_for_operand(groups, dots.at[i / 2], i % 2);
  bool only_copies = amd_only_copies(arena, function);
  for (group_t *group = most_pressing(groups); group; group = most_pressing(groups)) {
    amd_traffic_t traffic = traffic_of(group->type, group->access);
    traffic.may_idle_waves = only_copies;
    amd_layout_t layout = amd_coalesced_layout(config, ir_shape(group->type), &traffic);
    set_layout(group, &layout);
    spread(groups);
  }
  return groups;
}

const amd_layout_t *amd_group_layout(amd_groups_t *groups, MlirValue value) {
  const group_t *group = group_of(groups, value);
  return group ? &group->layout : NULL;
}

const amd_layout_t *amd_taker_layout(amd_groups_t *groups, MlirOperation op, int index) {
  const group_t *group = taker_of(groups, op, index);
  return group ? &group->layout : NULL;
}
