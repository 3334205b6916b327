#include "lowering/analysis/flow.h"

#include "lowering/analysis/loop.h"

MlirOperation flow_owner(MlirValue value) {
  MlirOperation producer = ir_producer(value);
  return IR_EXISTS(producer) ? producer : mlirBlockGetParentOperation(ir_defining_block(value));
}

MlirValue flow_variable(MlirValue value) {
  if (IR_EXISTS(ir_producer(value))) return value;
  MlirOperation owner = flow_owner(value);
  int position = ir_position(value);
  if (ir_is(owner, OP_SCF_FOR) && position > 0) return ir_result(owner, position - 1);
  if (ir_is(owner, OP_SCF_WHILE) && IR_SAME(ir_defining_block(value), ir_body(owner, 1)))
    return ir_result(owner, position);
  return value;
}

MlirValue flow_destination(MlirOperation op, int operand) {
  if (ir_is(op, OP_SCF_FOR))
    return operand < LOOP_FIRST_INITIAL ? IR_NO_VALUE : ir_result(op, operand - LOOP_FIRST_INITIAL);
  if (ir_is(op, OP_SCF_WHILE)) return ir_argument(ir_body(op, 0), operand);
  if (ir_is(op, OP_SCF_CONDITION))
    return operand == 0 ? IR_NO_VALUE : ir_result(ir_parent(op), operand - 1);
  if (!ir_is(op, OP_SCF_YIELD)) return IR_NO_VALUE;
  MlirOperation parent = ir_parent(op);
  return ir_is(parent, OP_SCF_WHILE) ? flow_destination(parent, operand)
                                     : ir_result(parent, operand);
}

ir_values_t flow_sources(arena_t *arena, MlirValue value) {
  ir_values_t sources = {0};
  MlirOperation owner = flow_owner(value);
  if (!flow_is_control(owner)) return sources;
  int position = ir_position(flow_variable(value));
  for (int region = -1; region < ir_region_count(owner); ++region) {
    MlirOperation sender = region < 0 ? owner : ir_terminator(owner, region);
    // The operand for `position` comes at most LOOP_FIRST_INITIAL later: after a loop's bounds.
    int end = (int)min64(ir_operand_count(sender), position + LOOP_FIRST_INITIAL + 1);
    for (int i = position; i < end; ++i)
      if (IR_SAME(flow_destination(sender, i), flow_variable(value)))
        VEC_PUSH(arena, &sources, ir_operand(sender, i));
  }
  return sources;
}

MlirOperation flow_reusing_loop(MlirValue value, MlirOperation user) {
  MlirOperation loop = IR_NO_OP;
  for (MlirOperation op = ir_parent(user); !ir_defined_inside(value, op); op = ir_parent(op))
    if (flow_is_loop(op)) loop = op;
  return loop;
}

ir_values_t flow_inputs(arena_t *arena, MlirOperation op) {
  ir_values_t inputs = ir_operands(arena, op);
  VEC_FOR_EACH(inner, ir_collect(arena, op, OP_ANY)) {
    for (int j = 0; j < ir_operand_count(inner); ++j)
      if (!ir_defined_inside(ir_operand(inner, j), op))
        VEC_PUSH(arena, &inputs, ir_operand(inner, j));
  }
  return inputs;
}

bool flow_contains(arena_t *arena, MlirOperation op, bool (*test)(MlirOperation)) {
  VEC_FOR_EACH(inner, ir_collect(arena, op, OP_ANY))
    if (test(inner)) return true;
  return test(op);
}
