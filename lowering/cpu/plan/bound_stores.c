// td-cpu-bound-stores: gives a scatter what the bounds give a block write: the index from which on
// its rows, or columns, are all masked. Later passes then leave those rows uncomputed.
//
//   %real = arith.cmpi slt, %rows, %n          %end = <1 + the last true index of %real>
//   %mask = td.broadcast %real            =>   ...
//   td.scatter %p, %x, %mask                   %live = tile.live %x to %end axis 0
//                                              td.scatter %p, %live, %mask
//
// Needs:    the middle layer.
// Promises: the same stores. The index is computed as early as its inputs allow.
#include "lowering/analysis/access.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/lookahead.h"
#include "lowering/cpu/plan/schedule.h"

enum { MOST_OPS = 64, SHORTEST_AXIS = 8 };

// Gathers the terms of the conjunction `mask` that vary along `axis` alone.
static void find_lines(arena_t *arena, MlirValue mask, int axis, ir_values_t *lines, int *budget) {
  MlirOperation op = ir_producer(mask);
  if (axis == NO_AXIS || IR_EXISTS(ir_constant_of(mask)) || --*budget < 0) return;
  if (ir_element_count(ir_type(mask)) == ir_size(ir_type(mask), axis)) {
    VEC_PUSH(arena, lines, mask);
  } else if (ir_is(op, OP_ANDI) || axes_is_view(op)) {
    for (int i = 0; i < ir_operand_count(op); ++i)
      find_lines(arena, ir_operand(op, i), axes_to_operand(op, i, axis), lines, budget);
  }
}

// Moves `place` on, within its block, until `value` can be computed there by cheap ops.
static void wait_for(MlirValue value, MlirOperation *place, int *budget) {
  if (ir_dominates(value, *place)) return;
  MlirOperation op = ir_producer(value);
  if (--*budget < 0 || !ir_has(op, TRAIT_CHEAP)) {
    *place = mlirOperationGetNextInBlock(op);
    return;
  }
  for (int i = 0; i < ir_operand_count(op); ++i) wait_for(ir_operand(op, i), place, budget);
}

static MlirValue largest_of(ir_builder_t *b, MlirValue line) {
  MlirType type = ir_element(ir_type(line));
  MlirOperation reduce = IR_CREATE(b, OP_TD_REDUCE, IR_VALUES(line), IR_TYPES(type),
                                   IR_ATTRS({"axis", ir_i32_attr(b, 0)}), .regions = 1);
  ir_builder_t body =
      ir_builder_at_end(b->arena, ir_add_block(b, reduce, 0, IR_TYPES(type, type)), b->location);
  IR_CREATE(&body, OP_TD_YIELD,
            IR_VALUES(ir_binary(&body, OP_MAXSI, ir_argument(body.block, 0),
                                ir_argument(body.block, 1))));
  return ir_result(reduce, 0);
}

// Null if the mask has no term for that axis.
static MlirValue end_of(arena_t *arena, const pointer_access_t *a, int axis) {
  ir_shape_t shape = {1, {ir_size(ir_type(a->mask), axis)}};
  ir_values_t lines = {0};
  int budget = MOST_OPS;
  if (shape.size[0] >= SHORTEST_AXIS) find_lines(arena, a->mask, axis, &lines, &budget);
  if (lines.count == 0) return IR_NO_VALUE;
  MlirOperation place = mlirBlockGetFirstOperation(mlirOperationGetBlock(a->op));
  for (int i = 0; i < lines.count; ++i) wait_for(lines.at[i], &place, &budget);

  ir_builder_t b = ir_builder_before(arena, place);
  lookahead_t early = {&b, place, .values = {arena}};
  MlirValue ends = ir_add_int(&b, ir_range(&b, shape.size[0]), 1);
  for (int i = 0; i < lines.count; ++i) {
    MlirValue line = ir_reshape(&b, lookahead_value(&early, lines.at[i]), shape);
    ends = ir_select(&b, line, ends, ir_zero(&b, ir_type(ends)));
  }
  return ir_resize_signed(&b, largest_of(&b, ends), 64);
}

static void bound_store(arena_t *arena, MlirOperation store) {
  pointer_access_t a = pointer_access_of(store);
  MlirType type = ir_type(a.value);
  if (!IR_EXISTS(a.mask) || access_is_in_fallback(store)) return;
  // A mask as large as the tile costs as much to search as the tile does to compute.
  for (int axis = 0; axis < ir_rank(type); ++axis) {
    if (ir_size(type, axis) == ir_element_count(type)) return;
    MlirValue end = end_of(arena, &a, axis);
    ir_builder_t b = ir_builder_before(arena, store);
    if (IR_EXISTS(end)) a.value = cpu_live_part(&b, a.value, axis, end);
  }
  mlirOperationSetOperand(store, 1, a.value);
}

static bool bound_stores(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i)
    if (IR_IS_ANY(ops.at[i], OP_TD_SCATTER, OP_TD_ATOMIC)) bound_store(pass->arena, ops.at[i]);
  return true;
}

const pass_info_t pass_cpu_bound_stores = {
    "td-cpu-bound-stores", "Find where a scatter's mask ends", .on_function = bound_stores};
