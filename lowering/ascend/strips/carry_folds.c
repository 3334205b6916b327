// Reductions and scans along an axis that is cut. Each strip folds its own part, and combines that
// with the total of the strips before it, which waits in a cell.
//
//                             %cell = tile.hold %zero
//   %sum = td.reduce %x  =>   %part = td.reduce %x                              {ascend.strips}
//                             %so_far = select(strip == 0, %part, %cell + %part) {ascend.strips}
//                             %last = tile.carry %cell, %so_far                 {ascend.strips}
//                             %sum = tile.hold %last
//
// The second tile.hold is not marked, so it ends the loop over strips. What needs its result goes
// into another loop: a pass over the row.
#include "lowering/ascend/bufferize/vectorize.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/strips/strips.h"

bool ascend_can_carry(MlirOperation fold) {
  for (int i = 0; i < ir_operand_count(fold); ++i)
    if (ir_is_ptr(ir_element(ir_type(ir_operand(fold, i))))) return false;
  return has_elementwise_region(fold) && !ir_has_attr(fold, "reverse");
}

static MlirValue hold(ir_builder_t *b, MlirValue value) {
  return IR_CREATE_VALUE(b, OP_TILE_HOLD, IR_VALUES(value), IR_TYPES(ir_type(value)));
}

// The shape of the totals that one strip hands to the next.
static ir_shape_t cell_shape(MlirOperation fold) {
  ir_shape_t shape = ir_shape(ir_type(ir_result(fold, 0)));
  if (ir_is(fold, OP_TD_SCAN)) shape.size[ir_int_attr(fold, "axis", 0)] = 1;
  return shape.rank ? shape : (ir_shape_t){1, {1}};
}

// What `fold` gives for all strips up to this one, from its `parts` for this one.
static ir_values_t totals_so_far(ir_builder_t *b, MlirOperation fold, ir_values_t cells,
                                 ir_values_t parts) {
  ir_values_t own = {0};
  ir_values_t before = {0};
  for (int i = 0; i < parts.count; ++i) {
    MlirValue part = parts.at[i];
    if (!ir_is_tensor(ir_type(part))) part = ir_splat(b, part, ir_type(cells.at[i]));
    VEC_PUSH(b->arena, &own, part);
    VEC_PUSH(b->arena, &before, ir_broadcast(b, cells.at[i], ir_shape(ir_type(part))));
  }
  ir_values_t combined = vectorize_region(b, fold, before, own);
  MlirValue is_first = ir_cmpi_int(b, IR_EQ, ascend_place(b, "strip"), 0);
  return ir_select_each(b, ir_splat(b, is_first, ir_type(own.at[0])), own, combined);
}

void ascend_carry_fold(arena_t *arena, MlirOperation fold) {
  ir_builder_t b = ir_builder_before(arena, fold);
  ir_values_t cells = {0};
  VEC_FOR_EACH(result, ir_results(arena, fold)) {
    MlirType type = ir_tensor_type(cell_shape(fold), ir_element(ir_type(result)));
    VEC_PUSH(arena, &cells, hold(&b, ir_zero(&b, type)));
  }
  MlirOperation local = ir_clone(&b, fold, &(map_t){arena});
  ir_values_t results = totals_so_far(&b, fold, cells, ir_results(arena, local));
  ir_values_t operands = ir_values_join(arena, cells, results);
  int axis = (int)ir_int_attr(fold, "axis", 0);
  for (int i = cells.count; i < operands.count && ir_is(fold, OP_TD_SCAN); ++i) {
    int64_t last = ir_size(ir_type(operands.at[i]), axis) - 1;
    operands.at[i] = ir_slice(&b, operands.at[i], axis, last, 1);
  }
  MlirOperation carry = IR_CREATE(&b, OP_TILE_CARRY, operands, ir_types_of(arena, cells));
  for (MlirOperation op = local; !IR_SAME(op, fold); op = mlirOperationGetNextInBlock(op))
    ir_set_attr(op, ASCEND_STRIPS, ir_attr(fold, ASCEND_STRIPS));
  for (int i = 0; i < results.count && ir_is(fold, OP_TD_REDUCE); ++i)
    results.at[i] =
        ir_reshape(&b, hold(&b, ir_result(carry, i)), ir_shape(ir_type(ir_result(fold, i))));
  ir_replace(fold, results);
}

// Ordering the passes.

bool ascend_ends_pass(MlirOperation op) {
  return ir_is(op, OP_TILE_HOLD) && ir_is(ir_producer(ir_operand(op, 0)), OP_TILE_CARRY);
}

typedef struct {
  int passes;    // How many must be over before the op can run.
  int deadline;  // 2 p + 1 for an op that pass p needs, and 2 p + 2 for one that ends it.
} turn_t;

static turn_t *turn_of(const map_t *turns, MlirOperation op) {
  return IR_EXISTS(op) ? map_get(turns, op.ptr) : NULL;
}

// Folds that do not depend on each other share a pass. Any other op goes into the last pass that
// it can, since what passes from one to the next must be stored for all strips.
void ascend_order_passes(arena_t *arena, ir_ops_t ops) {
  map_t turns = {arena};
  int last = 0;
  VEC_FOR_EACH(op, ops) {
    turn_t turn = {0, INT32_MAX};
    VEC_FOR_EACH(input, flow_inputs(arena, op)) {
      const turn_t *earlier = turn_of(&turns, ir_producer(input));
      if (earlier) turn.passes = (int)max64(turn.passes, earlier->passes);
    }
    if (ir_is(op, OP_TILE_CARRY)) turn.deadline = (2 * turn.passes) + 1;
    if (ascend_ends_pass(op)) turn.deadline = 2 * ++turn.passes;
    last = (int)max64(last, 2 * (int64_t)turn.passes);
    *MAP_RECORD(&turns, op.ptr, turn_t) = turn;
  }
  for (int i = ops.count - 1; i >= 0; --i) {
    const turn_t *turn = turn_of(&turns, ops.at[i]);
    VEC_FOR_EACH(input, flow_inputs(arena, ops.at[i])) {
      turn_t *earlier = turn_of(&turns, ir_producer(input));
      if (earlier) earlier->deadline = (int)min64(earlier->deadline, turn->deadline);
    }
  }
  MlirOperation end = mlirOperationGetNextInBlock(ops.at[ops.count - 1]);
  for (int deadline = 1; deadline <= last + 1; ++deadline) {
    VEC_FOR_EACH(op, ops)
      if (min64(turn_of(&turns, op)->deadline, last + 1) == deadline)
        mlirOperationMoveBefore(op, end);
  }
}
