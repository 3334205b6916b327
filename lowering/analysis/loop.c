#include "lowering/analysis/loop.h"

enum { MAX_HOIST_DEPTH = 8 };

bool loop_is_counted(MlirOperation op) {
  if (!ir_is(op, OP_SCF_FOR)) return false;
  MlirType type = ir_type(loop_index(op));
  return mlirTypeIsAInteger(type) && (ir_bits(type) == 32 || ir_bits(type) == 64);
}

MlirValue loop_trip_count(ir_builder_t *b, MlirOperation loop) {
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue to = ir_operand(loop, LOOP_TO);
  MlirValue step = ir_binary_int(b, OP_MAXUI, ir_operand(loop, LOOP_STEP), 1);
  MlirValue last = ir_binary(b, OP_DIVUI, ir_add_int(b, ir_sub(b, to, from), -1), step);
  MlirValue runs = ir_cmpi(b, IR_SLT, from, to);
  return ir_select(b, runs, ir_add_int(b, last, 1), ir_zero(b, ir_type(step)));
}

static bool may_wrap(MlirOperation loop) {
  int64_t largest = INT64_MAX >> (64 - ir_bits(ir_type(loop_index(loop))));
  int64_t to = largest;
  int64_t step = largest;
  ir_match_int(ir_operand(loop, LOOP_TO), &to);
  ir_match_int(ir_operand(loop, LOOP_STEP), &step);
  return step < 1 || to > largest - (step - 1);
}

// The counter starts at the first index rather than at 0, so it ends no later than the index would.
static void count_trips(arena_t *arena, MlirOperation loop) {
  ir_builder_t b = ir_builder_before(arena, loop);
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue step = ir_operand(loop, LOOP_STEP);
  mlirOperationSetOperand(loop, LOOP_TO, ir_add(&b, from, loop_trip_count(&b, loop)));
  mlirOperationSetOperand(loop, LOOP_STEP, ir_int(&b, ir_type(step), 1));
  ir_remove_attr(loop, LOOP_DIVISIBILITY);

  MlirValue counter = loop_index(loop);
  ir_ops_t users = ir_users(arena, counter);
  b = ir_builder_inside(arena, loop);
  MlirValue index = ir_add(&b, from, ir_mul(&b, ir_sub(&b, counter, from), step));
  VEC_FOR_EACH(user, users) mlirOperationReplaceUsesOfWith(user, counter, index);
}

void loop_prevent_wrapping(arena_t *arena, MlirOperation owner) {
  VEC_FOR_EACH(loop, ir_collect(arena, owner, OP_SCF_FOR))
    if (may_wrap(loop)) count_trips(arena, loop);
}

static bool is_positive(MlirValue value) {
  MlirOperation maximum = ir_producer_if(value, OP_MAXSI);
  int64_t number = 0;
  return ir_match_int(IR_EXISTS(maximum) ? ir_operand(maximum, 1) : value, &number) && number > 0;
}

static bool is_speculatable(MlirOperation op) {
  if (ir_has(op, TRAIT_DIVISION)) return is_positive(ir_operand(op, 1));
  return ir_has(op, TRAIT_CHEAP);
}

static bool is_invariant(MlirOperation loop, MlirValue value, int depth) {
  if (!ir_defined_inside(value, loop)) return true;
  MlirOperation op = ir_producer(value);
  if (depth == 0 || !is_speculatable(op)) return false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    if (!is_invariant(loop, ir_operand(op, i), depth - 1)) return false;
  }
  return true;
}

bool loop_is_invariant(MlirOperation loop, MlirValue value) {
  return is_invariant(loop, value, MAX_HOIST_DEPTH);
}

void loop_hoist(arena_t *arena, MlirOperation loop, MlirValue value) {
  if (!ir_defined_inside(value, loop)) return;
  MlirOperation op = ir_producer(value);
  for (int i = 0; i < ir_operand_count(op); ++i) loop_hoist(arena, loop, ir_operand(op, i));
  ir_builder_t b = ir_builder_before(arena, loop);
  ir_insert(&b, op);
}

static bool is_scalar_code(MlirOperation op) {
  return ir_result_count(op) == 1 && ir_rank(ir_type(ir_result(op, 0))) == 0 &&
         ir_has(ir_parent(op), TRAIT_FLOW);  // Not a reduction's body, whose scalars are elements.
}

void loop_hoist_scalars(arena_t *arena, MlirOperation loop) {
  VEC_FOR_EACH(op, ir_collect(arena, loop, OP_ANY)) {
    if (!is_scalar_code(op)) continue;
    // Depth 1 is enough: in program order, invariant operands are already hoisted.
    MlirValue value = ir_result(op, 0);
    if (is_invariant(loop, value, 1)) loop_hoist(arena, loop, value);
  }
}
