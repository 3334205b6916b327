// td-ascend-loop-strips: puts each run of equally marked ops in a loop over its strips. What lives
// only inside one run exists once, at the size of a strip; a buffer that outlives its run gets a
// copy for each strip: in UB or, if td-ascend-split-rows found no room there, in the workspace.
//
//   %b = tile.buffer {ascend.strips = [1, 4]}      %b = tile.buffer, 4 times as large
//   TEXP %b, %a      {ascend.strips = [1, 4]}  =>  scf.for %i to 4 { TEXP %b[%i], %a }
//   tile.send ring 2                               tile.send ring 2
//   TLOG %c, %b      {ascend.strips = [1, 4]}      scf.for %i to 4 { TLOG %c, %b[%i] }
//
// Needs:    td-ascend-coalesce.
// Promises: no ascend.strips marks, and no tile.place "strip".
#include <string.h>

#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/strips/strips.h"

enum { FEWEST_SPILLED_BYTES = 8 * KIB };  // For all strips together.

typedef struct {
  ir_builder_t entry;  // At the start of the loop's body.
  MlirOperation loop;
  MlirValue strip;
  map_t inside;  // From a scalar defined before the loop to its copy in the loop.
} run_t;

// `value` recomputed in the loop if it depends on the strip's number; else `value` itself.
static MlirValue in_this_strip(run_t *run, MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (map_get(&run->inside, value.ptr)) return ir_mapped(&run->inside, value);
  if (ir_is(op, OP_TILE_PLACE) && strcmp(ir_string_attr(op, "what"), "strip") == 0)
    return run->strip;
  if ((!ir_has(op, TRAIT_ARITH) && !ir_is(op, OP_TD_ADD_PTR)) || ir_is_inside(op, run->loop))
    return value;
  bool varies = false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue operand = ir_operand(op, i);
    ir_map(&run->inside, operand, in_this_strip(run, operand));
    varies |= !IR_SAME(ir_mapped(&run->inside, operand), operand);
  }
  if (varies) ir_clone(&run->entry, op, &run->inside);
  return ir_mapped(&run->inside, value);
}

static MlirOperation wrap(arena_t *arena, ir_ops_t ops, int64_t strips) {
  ir_builder_t b = ir_builder_before(arena, ops.at[0]);
  MlirValue zero = ir_i32(&b, 0);
  MlirValue one = ir_i32(&b, 1);
  ir_loop_t loop = ir_for_begin(&b, zero, ir_i32(&b, strips), one, IR_NONE);
  ir_set_flag(loop.op, ASCEND_PARALLEL);
  VEC_FOR_EACH(op, ops) ir_insert(&b, op);
  ir_for_end(&b, loop, IR_NONE);
  run_t run = {ir_builder_before(arena, ops.at[0]), loop.op, loop.index, {arena}};
  VEC_FOR_EACH(inner, ir_collect(arena, loop.op, OP_ANY)) {
    for (int j = 0; j < ir_operand_count(inner); ++j)
      mlirOperationSetOperand(inner, j, in_this_strip(&run, ir_operand(inner, j)));
  }
  return loop.op;
}

// A run of nothing but these needs no loop.
static bool is_bookkeeping(MlirOperation op) {
  return ir_has(op, TRAIT_ARITH) || IR_IS_ANY(op, OP_TILE_BUFFER, OP_TILE_PLACE, OP_TD_ADD_PTR);
}

static void wrap_runs(arena_t *arena, MlirBlock block, map_t *strip_loops) {
  ir_ops_t ops = ir_block_ops(arena, block);
  for (int first = 0, end = 0; first < ops.count; first = end) {
    MlirAttribute mark = ir_attr(ops.at[first], ASCEND_STRIPS);
    bool does_work = false;
    for (end = first; end < ops.count && IR_SAME(ir_attr(ops.at[end], ASCEND_STRIPS), mark); ++end)
      does_work |= !is_bookkeeping(ops.at[end]);
    if (IR_EXISTS(mark) && does_work) {
      MlirOperation loop =
          wrap(arena, (ir_ops_t){ops.at + first, end - first}, ir_array_at(mark, 1));
      map_set(strip_loops, loop.ptr, loop.ptr);
      continue;
    }
    for (int i = first; i < end; ++i) {
      for (int region = 0; region < ir_region_count(ops.at[i]); ++region)
        wrap_runs(arena, ir_body(ops.at[i], region), strip_loops);
    }
  }
}

static MlirOperation strip_loop_around(const map_t *strip_loops, MlirOperation op) {
  while (IR_EXISTS(op) && !map_get(strip_loops, op.ptr)) op = ir_parent(op);
  return op;
}

// Makes room for all strips of the buffer `op`, if it is used outside the loop that defines it.
static void copy_for_each_strip(arena_t *arena, MlirOperation function, ir_ops_t loops,
                                const map_t *strip_loops, MlirOperation op) {
  MlirValue buffer = ir_result(op, 0);
  MlirOperation home = strip_loop_around(strip_loops, op);
  ir_ops_t views = ir_users(arena, buffer);
  bool escapes = false;
  VEC_FOR_EACH(view, views)
    escapes |= !IR_EXISTS(home) || !IR_SAME(strip_loop_around(strip_loops, view), home);
  if (!escapes) return;
  int64_t bytes = ascend_buffer_bytes(buffer);
  int64_t strips = ir_array_at(ir_attr(op, ASCEND_STRIPS), 1);
  if (ir_has_attr(function, ASCEND_SPILL_BYTES) && bytes * strips >= FEWEST_SPILLED_BYTES) {
    ascend_spill(arena, function, buffer, loops, strips);
    return;
  }
  if (IR_EXISTS(home)) mlirOperationMoveBefore(op, home);
  ir_builder_t b = ir_builder_before(arena, op);
  mlirValueSetType(buffer, ascend_buffer_type(&b, MEMORY_UB, bytes * strips));
  ir_set_flag(op, ASCEND_PER_STRIP);
  VEC_FOR_EACH(view, views) {
    MlirOperation loop = strip_loop_around(strip_loops, view);
    if (!IR_EXISTS(loop)) continue;  // A tile.restrip has said which copy it means.
    b = ir_builder_before(arena, view);
    MlirValue strip = ir_argument(ir_body(loop, 0), 0);
    mlirOperationSetOperand(view, 1, ir_add(&b, ir_mul_int(&b, strip, bytes), ir_operand(view, 1)));
  }
}

static bool only_copies_or_fills(arena_t *arena, MlirOperation loop) {
  IR_FOR_EACH_OP(op, ir_body(loop, 0)) {
    bool fills =
        ascend_instruction_of(op) == PTO_TEXPANDS && IR_EXISTS(ir_constant_of(ir_operand(op, 1)));
    if (!fills && ascend_instruction_of(op) != PTO_TMOV && !is_bookkeeping(op) &&
        !IR_IS_ANY(op, OP_TILE_VIEW, OP_SCF_YIELD))
      return false;
    VEC_FOR_EACH(touch, ascend_touches(arena, op))
      if (!ir_has_attr(ir_producer(touch.buffer), ASCEND_PER_STRIP)) return false;
  }
  return true;
}

// The copies of a buffer lie side by side, so one instruction can copy or fill them all.
static void hoist_over_all_strips(arena_t *arena, MlirOperation loop) {
  ir_builder_t b = ir_builder_before(arena, loop);
  VEC_FOR_EACH(op, ir_collect(arena, loop, OP_TILE_PTO)) {
    touches_t touches = ascend_touches(arena, op);
    for (int j = 0; j < touches.count; ++j) {
      MlirType element = mlirShapedTypeGetElementType(ir_type(touches.at[j].tile));
      mlirOperationSetOperand(op, j, view_flat(&b, touches.at[j].buffer, element));
    }
    MlirValue last = ir_operand(op, 1);
    if (touches.count == 1)
      mlirOperationSetOperand(op, 1, ir_constant(&b, ir_type(last), ir_constant_of(last)));
    ir_insert(&b, op);
  }
}

static bool loop_strips(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  map_t strip_loops = {arena};
  wrap_runs(arena, ir_body(function, 0), &strip_loops);
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  ir_ops_t loops = {0};
  VEC_FOR_EACH(op, ops)
    if (map_get(&strip_loops, op.ptr)) VEC_PUSH(arena, &loops, op);
  VEC_FOR_EACH(op, ops) {
    if (ir_is(op, OP_TILE_BUFFER) && ir_has_attr(op, ASCEND_STRIPS))
      copy_for_each_strip(arena, function, loops, &strip_loops, op);
    ir_remove_attr(op, ASCEND_STRIPS);
  }
  VEC_FOR_EACH(loop, loops)
    if (only_copies_or_fills(arena, loop)) hoist_over_all_strips(arena, loop);
  order_remove_dead(arena, function);
  return true;
}

const pass_info_t pass_ascend_loop_strips = {"td-ascend-loop-strips", "Add the loops over strips",
                                             .on_function = loop_strips};
