// td-cpu-pack-factors: lays out the factors of a dot whose instruction takes several neighbouring
// terms in each 32-bit lane.
//
//   %c = td.dot %a, %b, %acc     =>    %packed = tile.copy %b {cpu.packed = 0}
//        : bf16, bf16 -> f32           %c = td.dot %a, %packed, %acc
//
// Needs:    td-cpu-widen-factors.
// Promises: each such factor is stored. Either it is packed along its contracted axis, or it is
//           contiguous along that axis and the dot broadcasts 32 bits of it at a time.
#include "lowering/cpu/dots.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/schedule.h"

static void pack_factor(arena_t *arena, MlirOperation dot, int operand) {
  MlirValue factor = ir_operand(dot, operand);
  int contracted = dot_contracted_axis(dot, operand);
  int lane_axis = cpu_operand_lane_axis(dot, operand);
  if (lane_axis == NO_AXIS && cpu_is_stored(factor) && cpu_lane_axis(factor) == contracted) return;
  if (lane_axis == NO_AXIS) lane_axis = operand == DOT_LHS ? contracted - 1 : contracted + 1;

  bool can_change_layout = ir_has(ir_producer(factor), TRAIT_ELEMENTWISE) &&
                           cpu_is_stored(factor) && ir_use_count(factor) == 1 &&
                           cpu_lane_axis(factor) == lane_axis;
  if (!can_change_layout) factor = cpu_copy_of(arena, factor, lane_axis);
  ir_set_int_attr(ir_producer(factor), CPU_PACKED, contracted);
  mlirOperationSetOperand(dot, operand, factor);
}

static bool pack_factors(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (!dot_is(op) || ir_has_attr(op, CPU_STREAMS)) continue;
    if (dot_instruction_for(&machine, op)->terms == 1) continue;
    pack_factor(pass->arena, op, DOT_LHS);
    pack_factor(pass->arena, op, DOT_RHS);
  }
  return true;
}

const pass_info_t pass_cpu_pack_factors = {"td-cpu-pack-factors",
                                           "Interleave the terms that one instruction takes",
                                           .on_function = pack_factors};
