// td-ascend-bufferize: turns tensor ops into PTO-ISA instructions and scalar loops on buffers,
// inside a loop over this core's programs. Each result gets a new buffer and each carried value is
// copied, which keeps this simple; td-ascend-coalesce takes the waste out again.
//
//   %x = tile.read %p      %a = tile.buffer
//   %y = math.exp %x   =>  tile.pto "TLOAD" (tile.view %a), (tile.global %p)
//                          %b = tile.buffer
//                          tile.pto "TEXP" (tile.view %b), (tile.view %a)
//
// Needs:    td-ascend-vectorize.
// Promises: no tensors. The code still means what it would if each instruction finished before the
//           next began. New ops and buffers inherit the ascend.strips mark of their tensor op.
#include "lowering/ascend/bufferize/bufferize.h"

#include "lowering/analysis/slice.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

static map_t find_unstored(arena_t *arena, MlirOperation function) {
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  map_t unstored = {arena};
  for (int i = ops.count - 1; i >= 0; --i)
    if (element_can_compute_on_demand(ops.at[i]))
      element_note_if_unstored(arena, &unstored, ops.at[i]);
  return unstored;
}

static bool asserts_tensor(MlirOperation op) {
  return ir_is(op, OP_TD_ASSERT) && ir_is_tensor(ir_type(ir_operand(op, 0)));
}

static void lower_on_vector(bufferizer_t *z, MlirOperation op) {
  MlirValue result = ir_result_count(op) ? ir_result(op, 0) : IR_NO_VALUE;
  if (IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC) && bufferize_runs(z, op)) return;
  if (ir_is(op, OP_TILE_READ)) {
    bufferize_read(z, op);
  } else if (ir_is(op, OP_TILE_WRITE)) {
    bufferize_write(z, op);
  } else if (ir_is(op, OP_TD_REDUCE)) {
    bufferize_reduce(z, op);
  } else if (ir_is(op, OP_TILE_HOLD)) {
    variables_hold(z, op);
  } else if (ir_is(op, OP_TILE_CARRY)) {
    variables_carry(z, op);
  } else if (ir_is(op, OP_TILE_RESTRIP)) {
    variables_restrip(z, op);
  } else if (ir_is(op, OP_TD_ITEM)) {
    mlirValueReplaceAllUsesOfWith(result, element_first(z, ir_operand(op, 0)));
  } else if (IR_IS_ANY(op, OP_TD_SCAN, OP_TD_HISTOGRAM, OP_TD_SCATTER, OP_TD_ATOMIC) ||
             asserts_tensor(op)) {
    bufferize_by_element(z, op);
  } else if (IR_EXISTS(result) && ir_is_tensor(ir_type(result)) && !vector_makes_on_demand(op)) {
    ir_map(&z->buffers, result, vector_compute(z, op));
    for (int i = 1; i < ir_result_count(op); ++i)
      ir_map(&z->buffers, ir_result(op, i), element_compute_all(z, ir_result(op, i)));
  }
}

MlirOperation strips_begin(bufferizer_t *z, MlirAttribute mark) {
  if (IR_EXISTS(z->strips) || !IR_EXISTS(mark)) return IR_NO_OP;
  z->strips = mark;
  return ir_producer(ir_bool(z->b, false));
}

void strips_end(bufferizer_t *z, MlirOperation first) {
  if (!IR_EXISTS(first)) return;
  for (MlirOperation op = first; !IR_SAME(op, z->b->before); op = mlirOperationGetNextInBlock(op))
    ir_set_attr(op, ASCEND_STRIPS, z->strips);
  z->strips = mlirAttributeGetNull();
}

static void lower_op(bufferizer_t *z, MlirOperation op) {
  if (ascend_on_cube(ir_parent(z->programs))) {
    bufferize_on_cube(z, op);
  } else if (ir_has(op, TRAIT_FLOW)) {
    if (flow_is_control(op)) variables_declare(z, op);
    variables_assign(z, op);
  } else if (!map_get(&z->unstored, op.ptr)) {
    lower_on_vector(z, op);
  }
}

static void lower_block(bufferizer_t *z, MlirBlock block) {
  VEC_FOR_EACH(op, ir_block_ops(z->arena, block)) {
    *z->b = ir_builder_before(z->arena, op);
    MlirOperation first = strips_begin(z, ir_attr(op, ASCEND_STRIPS));
    lower_op(z, op);
    for (int region = 0; flow_is_control(op) && region < ir_region_count(op); ++region)
      lower_block(z, ir_body(op, region));
    *z->b = ir_builder_before(z->arena, op);
    strips_end(z, first);
  }
}

// The effects that no new op stands for. With what they need, they are all that stays.
static bool is_kept(MlirOperation op) {
  return order_has_effect(op) && !ir_has(op, TRAIT_STORES) && !asserts_tensor(op) &&
         !IR_IS_ANY(op, OP_TILE_HOLD, OP_TILE_CARRY) &&
         !IR_IS_ANY(ir_parent(op), OP_TD_REDUCE, OP_TD_SCAN);
}

static bool bufferize(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  MlirOperation programs = bufferize_programs(arena, function);
  ir_builder_t b = ir_builder_before(arena, programs);
  bufferizer_t z = {arena,   &b,       {arena},
                    {arena}, programs, .unstored = find_unstored(arena, function)};
  lower_block(&z, ir_body(programs, 0));
  slice_keep_only(arena, function, order_filter(arena, function, is_kept));
  // The scalar unit has no math functions, so those of scalars go through the vector unit. This
  // comes last, since the scalar loops may have made more of them.
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    b = ir_builder_before(arena, op);
    bufferize_scalar_math(&z, op);
  }
  slice_keep_only(arena, function, order_filter(arena, function, is_kept));
  return true;
}

const pass_info_t pass_ascend_bufferize = {"td-ascend-bufferize",
                                           "Turn tensor ops into instructions on buffers",
                                           .on_function = bufferize};
