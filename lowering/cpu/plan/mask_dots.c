// td-cpu-mask-dots: tells dots about the masks around them, so that they can skip hidden work.
//
//   masks "result":     the product is only ever used where the mask is true.
//   masks "lhs", "rhs": that operand comes from a constant wherever the mask is false. Terms that
//                       the mask hides, and whose weights turn out to be zero, may be dropped.
//
// The masks are looked at when the kernel runs, so they may be causal, a window, or loaded.
//
//   %s = td.dot %q, %k, %zero             %s = tile.masked_dot %q, %k, %zero, %mask
//   arith.select %mask, %s, %low    =>           masks "result"
//                                         arith.select %mask, %s, %low
//
// Needs:    the middle layer.
// Promises: a dot with no such mask stays as it is.
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"

// Bounds the searches; an elementwise chain between a dot and its mask is short.
enum { MAX_STEPS = 8 };

static MlirValue mask_of_select(MlirOperation op) {
  bool is_masking = ir_is(op, OP_SELECT) && ir_is_tensor(ir_type(ir_operand(op, 0))) &&
                    IR_EXISTS(ir_constant_of(ir_operand(op, 2)));
  return is_masking ? ir_operand(op, 0) : IR_NO_VALUE;
}

// The mask of the one select through which all of `tile` flows.
static MlirValue mask_after(MlirValue tile) {
  for (int step = 0; step < MAX_STEPS; ++step) {
    MlirOperation user = ir_only_user(tile);
    if (!ir_has(user, TRAIT_ELEMENTWISE) || ir_result_count(user) != 1) break;
    if (IR_EXISTS(mask_of_select(user)) && IR_SAME(ir_operand(user, 1), tile))
      return mask_of_select(user);
    tile = ir_result(user, 0);
  }
  return IR_NO_VALUE;
}

// The mask of a select that `tile` is computed from.
static MlirValue mask_before(MlirValue tile, int steps) {
  MlirOperation op = ir_producer(tile);
  if (steps == 0 || !ir_has(op, TRAIT_ELEMENTWISE) || !ir_is_float(ir_type(tile)))
    return IR_NO_VALUE;
  MlirValue mask = mask_of_select(op);
  for (int i = 0; i < ir_operand_count(op) && !IR_EXISTS(mask); ++i)
    mask = mask_before(ir_operand(op, i), steps - 1);
  return mask;
}

// Makes `value` available to `dot` by moving the pure ops that compute it, if they do not depend
// on the dot. Moving only some of them does no harm.
static bool hoist_above(MlirValue value, MlirOperation dot) {
  if (ir_dominates(value, dot)) return true;
  MlirOperation op = ir_producer(value);
  bool can_move = (ir_has(op, TRAIT_ELEMENTWISE) || cpu_is_fused(op) || ir_is(op, OP_CONSTANT)) &&
                  IR_SAME(mlirOperationGetBlock(op), mlirOperationGetBlock(dot));
  if (!can_move) return false;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!hoist_above(ir_operand(op, i), dot)) return false;
  mlirOperationMoveBefore(op, dot);
  return true;
}

static bool attach(arena_t *arena, MlirOperation dot, MlirValue mask, const char *masks) {
  if (!IR_EXISTS(mask) || !hoist_above(mask, dot)) return false;
  ir_builder_t b = ir_builder_before(arena, dot);
  ir_values_t operands = ir_operands(arena, dot);
  VEC_PUSH(arena, &operands, mask);
  ir_replace_with(
      dot, IR_CREATE_VALUE(&b, OP_TILE_MASKED_DOT, operands, IR_TYPES(ir_type(ir_result(dot, 0))),
                           IR_ATTRS({"masks", ir_text_attr(&b, masks)})));
  return true;
}

static bool mask_dots(pass_t *pass, MlirOperation function) {
  ir_ops_t dots = ir_collect(pass->arena, function, OP_TD_DOT);
  for (int i = 0; i < dots.count; ++i) {
    MlirOperation dot = dots.at[i];
    if (ir_rank(ir_type(ir_result(dot, 0))) != 2 || ir_has_attr(dot, CPU_STREAMS)) continue;
    if (attach(pass->arena, dot, mask_after(ir_result(dot, 0)), "result")) continue;
    if (attach(pass->arena, dot, mask_before(ir_operand(dot, DOT_LHS), MAX_STEPS), "lhs")) continue;
    attach(pass->arena, dot, mask_before(ir_operand(dot, DOT_RHS), MAX_STEPS), "rhs");
  }
  return true;
}

const pass_info_t pass_cpu_mask_dots = {"td-cpu-mask-dots", "Let dots skip what masks hide",
                                        .on_function = mask_dots};
