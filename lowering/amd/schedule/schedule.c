// td-amd-schedule: moves ops to where fewer registers are live, which LLVM cannot do across
// barriers. A prefetch goes to where the tile that it replaces has gone to LDS, so that both can
// have the same registers. A reduction goes up to its operand. Indices and masks go down to their
// first use.
//
//   %mask = arith.cmpi ...               %s = td.dot ...
//   %s = td.dot ...                =>    %mask = arith.cmpi ...
//   arith.select %mask, %s, ...          arith.select %mask, %s, ...
//
// Needs:    layouts, and no barriers yet but the kernel's own.
// Promises: the same results.
#include "lowering/amd/passes.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"

static void place_prefetches(MlirOperation loop) {
  MlirBlock body = ir_body(loop, 0);
  for (int i = 0; i < ir_result_count(loop); ++i) {
    MlirValue next = loop_next(loop, i);
    MlirOperation load = ir_producer(next);
    MlirOperation consumer = ir_only_user(loop_carried(loop, i));
    bool is_prefetch = ir_has_attr(load, AMD_EARLY) || ir_has_attr(load, PIPELINE_AHEAD);
    if (!is_prefetch || ir_use_count(next) != 1 || !ir_is(consumer, OP_TILE_RELAYOUT) ||
        !IR_SAME(ir_parent(load), loop))
      continue;
    consumer = ir_ancestor_in(body, consumer);
    if (mlirOperationIsBeforeInBlock(load, consumer)) mlirOperationMoveAfter(load, consumer);
  }
}

static void raise_reduction(arena_t *arena, MlirOperation reduce) {
  MlirOperation source = ir_producer(ir_operand(reduce, 0));
  bool needs_only_source =
      IR_EXISTS(scalar_combiner(reduce)) && flow_inputs(arena, reduce).count == 1;
  if (needs_only_source && IR_EXISTS(source) &&
      IR_SAME(mlirOperationGetBlock(source), mlirOperationGetBlock(reduce)))
    mlirOperationMoveAfter(reduce, source);
}

// The ops that make tensors from scalars alone, in program order.
static ir_ops_t index_arithmetic(arena_t *arena, ir_ops_t ops) {
  ir_ops_t found = {0};
  map_t made = {arena};
  VEC_FOR_EACH(op, ops) {
    bool qualifies = ir_has(op, TRAIT_CHEAP) && ir_result_count(op) == 1 &&
                     ir_is_tensor(ir_type(ir_result(op, 0)));
    for (int j = 0; qualifies && j < ir_operand_count(op); ++j)
      qualifies =
          !ir_is_tensor(ir_type(ir_operand(op, j))) || map_get(&made, ir_operand(op, j).ptr);
    if (!qualifies) continue;
    map_set(&made, ir_result(op, 0).ptr, op.ptr);
    VEC_PUSH(arena, &found, op);
  }
  return found;
}

static void sink(arena_t *arena, MlirOperation op) {
  MlirOperation first = IR_NO_OP;
  VEC_FOR_EACH(nested, ir_users(arena, ir_result(op, 0))) {
    MlirOperation user = ir_ancestor_in(mlirOperationGetBlock(op), nested);
    if (!IR_EXISTS(first) || mlirOperationIsBeforeInBlock(user, first)) first = user;
  }
  if (IR_EXISTS(first)) mlirOperationMoveBefore(op, first);
}

static bool schedule(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  VEC_FOR_EACH(op, ops) {
    if (ir_is(op, OP_SCF_FOR)) place_prefetches(op);
    if (ir_is(op, OP_TD_REDUCE)) raise_reduction(pass->arena, op);
  }
  ir_ops_t indices = index_arithmetic(pass->arena, ops);
  while (indices.count) sink(pass->arena, indices.at[--indices.count]);
  return true;
}

const pass_info_t pass_amd_schedule = {
    "td-amd-schedule", "Move ops to where fewer registers are live", .on_function = schedule};
