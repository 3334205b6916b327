// td-cpu-fuse-panels: runs a dot, and all that follows from it, on a few rows at a time. What
// passes between them then stays in the first-level cache, a masked dot can skip more, and rows
// that are never written to memory are not computed at all.
//
//   %s = td.dot %q, %k, %zero          %o = tile.panels of 32 to %rows {
//   %p = math.exp %s             =>      <the three ops, each {cpu.panel_axis = 0}>
//   %o = td.dot %p, %v, %acc           }
//
// Needs:    lanes assigned and transposes inserted.
// Promises: slice i of each tile in a tile.panels depends only on slice i of the others in it.
#include "lowering/analysis/flow.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"
#include "lowering/cpu/plan/used_extent.h"

// The ops that depend on a dot, in order, with the axis along which each is sliced.
typedef struct {
  ir_ops_t ops;
  map_t axes;  // By op.
  int stored;  // How many are not fused.
  int dots;
} chain_t;

enum { INDEPENDENT = -2 };

static int axis_in(const chain_t *chain, MlirOperation op) {
  const int *axis = IR_EXISTS(op) ? map_get(&chain->axes, op.ptr) : NULL;
  return axis ? *axis : INDEPENDENT;
}

static bool uses_chain(arena_t *arena, const chain_t *chain, MlirOperation op) {
  ir_values_t inputs = flow_inputs(arena, op);
  for (int i = 0; i < inputs.count; ++i)
    if (axis_in(chain, ir_producer(inputs.at[i])) != INDEPENDENT) return true;
  return false;
}

// The axis of `op`'s result on which the slices of its operands agree, or NO_AXIS.
static int sliced_axis(const chain_t *chain, MlirOperation op) {
  bool agrees = ir_has(op, TRAIT_ELEMENTWISE) || axes_is_view(op) || dot_is(op) ||
                IR_IS_ANY(op, OP_TD_REDUCE, OP_TILE_COPY);
  agrees &= !ir_has_attr(op, CPU_STREAMS);
  int axis = INDEPENDENT;
  for (int i = 0; i < ir_operand_count(op) && agrees; ++i) {
    int operand_axis = axis_in(chain, ir_producer(ir_operand(op, i)));
    if (operand_axis == INDEPENDENT) continue;
    int result_axis = axes_to_result(op, i, operand_axis);
    agrees = axis == INDEPENDENT || axis == result_axis;
    axis = result_axis;
  }
  return agrees ? axis : NO_AXIS;
}

static void add(arena_t *arena, chain_t *chain, MlirOperation op, int axis) {
  VEC_PUSH(arena, &chain->ops, op);
  *MAP_RECORD(&chain->axes, op.ptr, int) = axis;
  chain->stored += !cpu_is_fused(op);
  chain->dots += dot_is(op);
}

static chain_t chain_from(arena_t *arena, MlirOperation dot, int axis) {
  chain_t chain = {.axes = {arena}};
  add(arena, &chain, dot, axis);
  for (MlirOperation op = mlirOperationGetNextInBlock(dot); IR_EXISTS(op);
       op = mlirOperationGetNextInBlock(op)) {
    if (!uses_chain(arena, &chain, op)) continue;
    int op_axis = sliced_axis(&chain, op);
    if (op_axis == NO_AXIS) break;
    add(arena, &chain, op, op_axis);
  }
  while (cpu_is_fused(chain.ops.at[chain.ops.count - 1])) --chain.ops.count;
  return chain;
}

// Copies the chain to `b`, and deletes the originals that nothing else needs. Fused ones that are
// still needed move after `panels`. Returns the stored originals that are left.
static ir_ops_t copy_chain(ir_builder_t *b, const chain_t *chain, MlirOperation panels,
                           map_t *copies) {
  for (int i = 0; i < chain->ops.count; ++i) {
    MlirOperation op = chain->ops.at[i];
    MlirOperation copy = ir_clone(b, op, copies);
    if (!cpu_is_fused(op)) ir_set_int_attr(copy, CPU_PANEL_AXIS, axis_in(chain, op));
  }
  ir_ops_t stored = {0};
  for (int i = chain->ops.count - 1; i >= 0; --i) {
    MlirOperation op = chain->ops.at[i];
    if (ir_is_unused(op)) {
      mlirOperationDestroy(op);
    } else if (cpu_is_fused(op)) {
      mlirOperationMoveAfter(op, panels);
    } else {
      // Without its operands, it no longer keeps them alive.
      mlirOperationSetOperands(op, 0, NULL);
      VEC_PUSH(b->arena, &stored, op);
    }
  }
  return stored;
}

static MlirOperation create_panels(ir_builder_t *b, MlirValue limit, int width, ir_values_t like) {
  return IR_CREATE(b, OP_TILE_PANELS, IR_VALUES(limit), ir_types_of(b->arena, like),
                   IR_ATTRS({"width", ir_i64_attr(b, width)}), .regions = 1);
}

static void wrap_in_panels(ir_builder_t *b, const chain_t *chain, MlirValue limit, int width) {
  MlirOperation draft = create_panels(b, limit, width, IR_NONE);
  ir_builder_t body =
      ir_builder_at_end(b->arena, ir_add_block(b, draft, 0, (ir_types_t){0}), b->location);
  map_t copies = {b->arena};
  ir_ops_t originals = copy_chain(&body, chain, draft, &copies);

  ir_values_t escaping = {0};
  ir_values_t yielded = {0};
  for (int i = originals.count - 1; i >= 0; --i) {
    for (int result = 0; result < ir_result_count(originals.at[i]); ++result) {
      VEC_PUSH(b->arena, &escaping, ir_result(originals.at[i], result));
      VEC_PUSH(b->arena, &yielded, ir_mapped(&copies, ir_result(originals.at[i], result)));
    }
  }
  IR_CREATE(&body, OP_TILE_YIELD, yielded);

  *b = ir_builder_before(b->arena, draft);
  MlirOperation panels = create_panels(b, limit, width, yielded);
  mlirRegionTakeBody(mlirOperationGetRegion(panels, 0), mlirOperationGetRegion(draft, 0));
  mlirOperationDestroy(draft);
  for (int i = 0; i < escaping.count; ++i)
    mlirValueReplaceAllUsesOfWith(escaping.at[i], ir_result(panels, i));
  for (int i = 0; i < originals.count; ++i) mlirOperationDestroy(originals.at[i]);
}

static bool is_better(const chain_t *a, const chain_t *b) {
  return a->dots != b->dots ? a->dots > b->dots : a->stored > b->stored;
}

static bool can_slice(MlirValue tile, int axis, int width) {
  int64_t extent = ir_size(ir_type(tile), axis);
  return ir_rank(ir_type(tile)) == 2 && extent > width && extent % width == 0;
}

// A transpose gains nothing from panels but that it can leave out the unused ones.
static void limit_copy(arena_t *arena, MlirOperation copy, int width) {
  MlirValue tile = ir_result(copy, 0);
  int axis = cpu_lane_axis(tile);
  if (!can_slice(tile, axis, width)) return;
  ir_builder_t b = ir_builder_after(arena, copy);
  MlirValue limit = cpu_used_extent(&b, tile, axis);
  if (IR_EXISTS(ir_constant_of(limit))) return;
  chain_t chain = {.axes = {arena}};
  add(arena, &chain, copy, axis);
  wrap_in_panels(&b, &chain, limit, width);
}

// Returns false if the dot is best left whole.
static bool fuse_from(arena_t *arena, MlirOperation dot, int width) {
  MlirValue product = ir_result(dot, 0);
  chain_t best = {0};
  for (int axis = 0; axis < 2; ++axis) {
    if (!can_slice(product, axis, width)) continue;
    chain_t chain = chain_from(arena, dot, axis);
    if (is_better(&chain, &best)) best = chain;
  }
  if (best.stored < 2) return false;

  ir_builder_t b = ir_builder_after(arena, best.ops.at[best.ops.count - 1]);
  wrap_in_panels(&b, &best, cpu_used_extent(&b, product, axis_in(&best, dot)), width);
  return true;
}

static bool fuse_panels(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (!dot_is(op) || ir_has_attr(op, CPU_STREAMS) || ir_is(ir_parent(op), OP_TILE_PANELS))
      continue;
    if (!fuse_from(pass->arena, op, machine.panel)) continue;
    // Ops were replaced. Those before the dot keep their places in the list.
    ops = ir_collect(pass->arena, function, OP_ANY);
    --i;
  }
  ops = ir_collect(pass->arena, function, OP_TILE_COPY);
  for (int i = 0; i < ops.count; ++i)
    if (!ir_is(ir_parent(ops.at[i]), OP_TILE_PANELS))
      limit_copy(pass->arena, ops.at[i], machine.panel);
  return true;
}

const pass_info_t pass_cpu_fuse_panels = {
    "td-cpu-fuse-panels", "Run chains of dots a few rows at a time", .on_function = fuse_panels};
