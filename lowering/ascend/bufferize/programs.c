// The loop over programs. A launch starts only as many workers (blocks, or vector cores if there is
// no cube) as run at once, so worker w runs programs w, w + workers, and so on.
#include "lowering/ascend/bufferize/bufferize.h"

MlirOperation bufferize_programs(arena_t *arena, MlirOperation function) {
  ir_ops_t ops = ir_block_ops(arena, ir_body(function, 0));
  ir_builder_t b = ir_builder_inside(arena, function);
  MlirValue grid[3];
  for (int axis = 0; axis < 3; ++axis)
    grid[axis] = ir_resize_signed(&b, ir_num_programs(&b, axis), 64);
  MlirValue count = ir_mul(&b, ir_mul(&b, grid[0], grid[1]), grid[2]);
  MlirValue first = ir_resize_signed(&b, ascend_place(&b, "worker"), 64);
  MlirValue step = ir_resize_signed(&b, ascend_place(&b, "workers"), 64);
  ir_loop_t loop = ir_for_begin(&b, first, count, step, IR_NONE);
  ir_set_flag(loop.op, ASCEND_PARALLEL);
  MlirValue ids[3];
  MlirValue rest = loop.index;
  for (int axis = 0; axis < 3; ++axis) {
    ids[axis] = ir_resize_signed(&b, ir_binary(&b, OP_REMSI, rest, grid[axis]), 32);
    rest = ir_binary(&b, OP_DIVSI, rest, grid[axis]);
  }
  for (int i = 0; i < ops.count - 1; ++i) ir_insert(&b, ops.at[i]);
  ir_for_end(&b, loop, IR_NONE);
  VEC_FOR_EACH(query, ir_collect(arena, function, OP_TD_PROGRAM_ID))
    ir_replace_with(query, ids[ir_int_attr(query, "axis", 0)]);
  return loop.op;
}
