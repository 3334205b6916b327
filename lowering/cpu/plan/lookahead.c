#include "lowering/cpu/plan/lookahead.h"

#include "lowering/analysis/axes.h"

// A worker takes programs in runs of consecutive ones, with x varying fastest.
static MlirValue next_program_id(ir_builder_t *b, int axis) {
  MlirValue carry = ir_i32(b, 1);
  MlirValue id = IR_NO_VALUE;
  for (int i = 0; i <= axis; ++i) {
    id = ir_add(b, ir_program_id(b, i), carry);
    MlirValue wraps = ir_cmpi(b, IR_EQ, id, ir_num_programs(b, i));
    id = ir_select(b, wraps, ir_i32(b, 0), id);
    carry = ir_resize_unsigned(b, wraps, 32);
  }
  return id;
}

static MlirValue recompute(lookahead_t *ahead, MlirValue scalar) {
  MlirOperation op = ir_producer(scalar);
  if (ahead->in_next_program && ir_is(op, OP_TD_PROGRAM_ID))
    return next_program_id(ahead->b, (int)ir_int_attr(op, "axis", 0));
  bool may_change = ahead->in_next_program && ir_has(op, TRAIT_ELEMENTWISE);
  if (!may_change && ir_dominates(scalar, ahead->place)) return scalar;
  if (!ir_has(op, TRAIT_ELEMENTWISE | TRAIT_CHEAP)) return IR_NO_VALUE;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!IR_EXISTS(lookahead_value(ahead, ir_operand(op, i)))) return IR_NO_VALUE;
  return ir_result(ir_clone(ahead->b, op, &ahead->values), ir_position(scalar));
}

MlirValue lookahead_value(lookahead_t *ahead, MlirValue scalar) {
  if (!map_get(&ahead->values, scalar.ptr))
    ir_map(&ahead->values, scalar, recompute(ahead, scalar));
  return (MlirValue){map_get(&ahead->values, scalar.ptr)};
}
