// Branches and loops that vanish where their condition or their count is known.
#include "lowering/ascend/bufferize/bufferize.h"

bool branch_next(ir_builder_t *b, branch_t *branch) {
  int64_t truth = 0;
  int arm = branch->arms++;
  if (ir_match_int(branch->condition, &truth)) {
    branch->holds = truth != 0;
    return arm == 0;
  }
  branch->holds = arm == 0;
  if (arm == 0) branch->op = ir_if_begin(b, branch->condition);
  if (arm == 1) ir_else(b, &branch->op, IR_NONE);
  if (arm == 2) ir_if_end(b, branch->op, IR_NONE);
  return arm < 2;
}

ir_loop_t count_begin(ir_builder_t *b, MlirValue first, MlirValue end) {
  int64_t start = 0;
  if (ir_match_int(first, &start) && ir_equals_int(end, start + 1))
    return (ir_loop_t){.index = first};
  return ir_for_begin(b, first, end, ir_i32(b, 1), IR_NONE);
}

void count_end(ir_builder_t *b, ir_loop_t loop) {
  if (IR_EXISTS(loop.op)) ir_for_end(b, loop, IR_NONE);
}
