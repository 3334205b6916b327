#include "lowering/cpu/plan/placement.h"

#include "lowering/analysis/loop.h"
#include "lowering/cpu/plan/schedule.h"

// Whether `op` reads each element of the operand only to compute the same element of `result`.
static bool updates_in_place(MlirOperation op, int operand, MlirValue result) {
  if (ir_is(op, OP_SCF_FOR)) return operand - LOOP_FIRST_INITIAL == ir_position(result);
  if (dot_is(op)) return operand == DOT_ACC;
  return ir_has(op, TRAIT_ELEMENTWISE) && ir_result_count(op) == 1;
}

typedef struct {
  MlirValue successor;   // The tile that wants the buffer.
  MlirOperation writer;  // The op in the loop's body that makes it, or that contains that op.
  map_t visited[2];      // Fused ops, by whether they were reached in place.
} takeover_t;

// Whether all reads of `tile` are over by the time that its successor overwrites it.
static bool is_finished(takeover_t *takeover, MlirValue tile, bool in_place) {
  if (map_get(&takeover->visited[in_place], tile.ptr)) return true;
  map_set(&takeover->visited[in_place], tile.ptr, takeover);
  IR_FOR_EACH_USE(use, tile) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    bool finished = true;
    if (cpu_is_fused(user)) {
      for (int i = 0; i < ir_result_count(user); ++i)
        finished &= is_finished(takeover, ir_result(user, i), in_place && !axes_is_view(user));
    } else if (IR_SAME(user, ir_producer(takeover->successor))) {
      finished = in_place && updates_in_place(user, (int)mlirOpOperandGetOperandNumber(use),
                                              takeover->successor);
    } else {
      MlirOperation reader = ir_ancestor_in(mlirOperationGetBlock(takeover->writer), user);
      finished = mlirOperationIsBeforeInBlock(reader, takeover->writer);
    }
    if (!finished) return false;
  }
  return true;
}

static bool can_take_over(arena_t *arena, MlirValue carried, MlirValue successor) {
  takeover_t takeover = {successor, ir_producer(successor), {{arena}, {arena}}};
  if (ir_is(takeover.writer, OP_TILE_PANELS))
    takeover.successor = ir_operand(ir_terminator(takeover.writer, 0), ir_position(successor));
  return is_finished(&takeover, carried, true);
}

static bool is_made_in_block_of(MlirValue tile, MlirOperation op) {
  return IR_EXISTS(ir_producer(tile)) &&
         IR_SAME(ir_defining_block(tile), mlirOperationGetBlock(op));
}

bool placement_can_yield_in_place(arena_t *arena, MlirOperation terminator, int operand) {
  MlirValue tile = ir_operand(terminator, operand);
  MlirOperation parent = ir_parent(terminator);
  if (ir_is(parent, OP_SCF_WHILE) || !cpu_is_stored(tile) || !is_made_in_block_of(tile, terminator))
    return false;
  return !ir_is(parent, OP_SCF_FOR) || can_take_over(arena, loop_carried(parent, operand), tile);
}

bool placement_can_keep_initial(MlirOperation loop, int index) {
  MlirValue initial = loop_initial(loop, index);
  return cpu_is_stored(initial) && is_made_in_block_of(initial, loop) && ir_use_count(initial) == 1;
}

bool placement_needs_temporary(MlirOperation terminator, int operand) {
  MlirValue tile = ir_operand(terminator, operand);
  MlirOperation loop = ir_parent(terminator);
  if (!ir_is(terminator, OP_SCF_YIELD) || !ir_is(loop, OP_SCF_FOR) ||
      IR_SAME(tile, loop_carried(loop, operand)))
    return false;
  bool is_carried = !IR_EXISTS(ir_producer(tile)) && ir_defined_inside(tile, loop);
  return is_carried || !cpu_is_stored(tile);
}
