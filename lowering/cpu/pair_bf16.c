// td-cpu-pair-bf16: lays out the factors of bf16 dots for an instruction that takes two
// neighbouring terms in each 32-bit lane.
//
// Needs:    td-cpu-widen-floats, which leaves only such dots in bf16.
// Promises: each factor is stored, and either has cpu.pairs on its contracted axis, or is
//           contiguous along that axis and is taken one pair at a time.
#include "lowering/cpu/passes.h"
#include "lowering/cpu/schedule.h"

static void pair_factor(arena_t *arena, MlirOperation dot, int operand) {
  MlirValue factor = ir_operand(dot, operand);
  int contracted = dot_contracted_axis(dot, operand);
  int lane_axis = cpu_operand_lane_axis(dot, operand);
  if (lane_axis == NO_AXIS && cpu_is_stored(factor) && cpu_lane_axis(factor) == contracted) return;
  if (lane_axis == NO_AXIS) lane_axis = operand == DOT_LHS ? contracted - 1 : contracted + 1;

  bool can_change_layout = axes_is_elementwise(ir_producer(factor)) && cpu_is_stored(factor) &&
                           ir_use_count(factor) == 1 && cpu_lane_axis(factor) == lane_axis;
  if (!can_change_layout) factor = cpu_copy_of(arena, factor, lane_axis);
  ir_set_int_attr(ir_producer(factor), CPU_PAIRS, contracted);
  mlirOperationSetOperand(dot, operand, factor);
}

static bool pair_bf16(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, NULL);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (!dot_is(op) || !mlirTypeIsABF16(dot_element(op, DOT_LHS))) continue;
    pair_factor(pass->arena, op, DOT_LHS);
    pair_factor(pass->arena, op, DOT_RHS);
  }
  return true;
}

const pass_info_t pass_cpu_pair_bf16 = {"td-cpu-pair-bf16", "Interleave the factors of bf16 dots",
                                        .on_function = pair_bf16};
