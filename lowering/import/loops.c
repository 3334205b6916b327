// Python's range counts down when its step is negative, but scf.for only counts up, and Triton
// reverses a loop only if its step is a constant. We reverse the others at run time, with a `flip`
// that is all ones if the step is negative and else zero:
//
//   for i = from to end step s   =>   for j = from ^ flip to end ^ flip step |s| { i = j ^ flip }
#include "lowering/import/import.h"

// Recognises the usual positive steps, so that their loops stay simple enough to optimise.
static bool is_positive(MlirValue step, int depth) {
  int64_t known = 0;
  if (ir_match_int(step, &known)) return known > 0;
  MlirOperation op = ir_producer(step);
  if (ir_is(op, OP_TD_NUM_PROGRAMS)) return true;
  if (depth == 0 || !IR_IS_ANY(op, OP_MULI, OP_EXTSI, OP_BITCAST)) return false;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!is_positive(ir_operand(op, i), depth - 1)) return false;
  return true;
}

// Flipping every bit reverses the order of integers, and unlike negation it cannot overflow.
void import_orient_loop(arena_t *arena, MlirOperation loop) {
  enum { SEARCH_DEPTH = 4 };
  MlirValue step = ir_operand(loop, LOOP_STEP);
  if (is_positive(step, SEARCH_DEPTH)) return;

  ir_builder_t b = ir_builder_before(arena, loop);
  MlirValue flip = ir_binary_int(&b, OP_SHRSI, step, ir_bits(ir_type(step)) - 1);
  for (int i = LOOP_FROM; i <= LOOP_STEP; ++i)
    mlirOperationSetOperand(loop, i, ir_binary(&b, OP_XORI, ir_operand(loop, i), flip));
  mlirOperationSetOperand(loop, LOOP_STEP, ir_sub(&b, ir_operand(loop, LOOP_STEP), flip));

  b = ir_builder_inside(arena, loop);
  MlirValue rising = ir_argument(ir_body(loop, 0), 0);
  MlirValue index = ir_binary(&b, OP_XORI, rising, flip);
  if (IR_SAME(index, rising)) return;
  MlirOperation flipping = ir_producer(index);
  mlirValueReplaceAllUsesExcept(rising, index, 1, &flipping);
}
