// td-ascend-deal-programs: finds the axis of the grid that a loop's bounds depend on. Programs then
// differ in length along it, as under a causal mask, and dealing them out in order would give some
// cores all the long ones. The function `deal` of the prelude gives each core short and long ones.
//
//   func.func @f                    func.func @f {ascend.uneven_axis = 0}
//     %i = td.program_id 0     =>     ...
//     scf.for %j = 0 to %i
//
// Needs:    the middle layer.
// Promises: each core runs as many programs as before. A kernel in which one program could wait for
//           another keeps its order.
#include "lowering/analysis/flow.h"
#include "lowering/ascend/passes.h"

enum { GRID_AXES = 3 };

// The lowest axis whose program id leads to a loop's bounds; GRID_AXES if there is none.
static int64_t axis_behind_bounds(arena_t *arena, MlirOperation function, bool through_memory) {
  ir_values_t work = {0};
  VEC_FOR_EACH(loop, ir_collect(arena, function, OP_SCF_FOR)) {
    VEC_PUSH(arena, &work, ir_operand(loop, LOOP_FROM));
    VEC_PUSH(arena, &work, ir_operand(loop, LOOP_TO));
  }
  map_t seen = {arena};
  int64_t axis = GRID_AXES;
  while (work.count) {
    MlirValue value = work.at[--work.count];
    MlirOperation op = ir_producer(value);
    if (map_get(&seen, value.ptr) || (ir_has(op, TRAIT_LOADS) && !through_memory)) continue;
    ir_map(&seen, value, value);
    if (ir_is(op, OP_TD_PROGRAM_ID)) axis = min64(axis, ir_int_attr(op, "axis", 0));
    // A loop's bounds also come from its tests of addresses, which say nothing about its length.
    for (int i = ir_is(op, OP_SELECT); IR_EXISTS(op) && i < ir_operand_count(op); ++i)
      VEC_PUSH(arena, &work, ir_operand(op, i));
    VEC_FOR_EACH(source, flow_sources(arena, value)) VEC_PUSH(arena, &work, source);
  }
  return axis;
}

// Only these let a program see what another has stored during the launch.
static bool sees_others(MlirOperation op) {
  return ir_has_attr(op, ACCESS_VOLATILE) || ir_is(op, OP_TD_BARRIER) ||
         (ir_has(op, TRAIT_ATOMIC) && !ir_is_unused(op));
}

static bool deal_programs(pass_t *pass, MlirOperation function) {
  int64_t axis = axis_behind_bounds(pass->arena, function, false);
  if (axis == GRID_AXES) axis = axis_behind_bounds(pass->arena, function, true);
  bool may_wait = ir_collect(pass->arena, function, OP_SCF_WHILE).count &&
                  flow_contains(pass->arena, function, sees_others);
  if (axis == GRID_AXES || may_wait) return true;
  ir_set_int_attr(function, ASCEND_UNEVEN_AXIS, axis);
  pass_remark(pass, function, "each core takes programs from both ends of axis %d", (int)axis);
  return true;
}

const pass_info_t pass_ascend_deal_programs = {"td-ascend-deal-programs",
                                               "Give each core short and long programs alike",
                                               .on_function = deal_programs};
