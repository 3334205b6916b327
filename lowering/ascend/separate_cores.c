// ascend-separate-cores: makes one function for the cube and one for the vector cores. Each keeps
// its own effects and what they need, so scalar code and control flow end up in both.
//
// Needs:    ascend-build-rings.
// Promises: a kernel with dots is followed by a function marked for the cube, in which the only
//           ops on tensors are the marked ones. Both meet the same barriers.
#include "lowering/ascend/flow.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"

static bool needs_vector_unit(MlirOperation op) {
  if (ascend_on_cube(op) || flow_is_control(op)) return false;
  if (ir_name_starts(op, "math.")) return !IR_IS_ANY(op, "math.absf", "math.copysign");
  return (ir_result_count(op) && ir_is_tensor(ir_type(ir_result(op, 0)))) ||
         (ir_operand_count(op) && ir_is_tensor(ir_type(ir_operand(op, 0))));
}

// The last op that `roots` need but the cube cannot run; null if there is none.
static MlirOperation find_obstacle(arena_t *arena, MlirOperation function, ir_ops_t roots) {
  ir_ops_t slice = flow_slice(arena, function, roots);
  for (int i = slice.count - 1; i >= 0; --i)
    if (needs_vector_unit(slice.at[i])) return slice.at[i];
  return IR_NO_OP;
}

static ir_ops_t effects_of(arena_t *arena, MlirOperation function, bool cube) {
  ir_ops_t all = flow_effects(arena, function);
  ir_ops_t own = {0};
  for (int i = 0; i < all.count; ++i) {
    MlirOperation op = all.at[i];
    // An assert may guard the cube's addresses too.
    bool is_shared =
        ir_is(op, "td.barrier") ||
        (cube && ir_is(op, "td.assert") && !IR_IS_ANY(ir_parent(op), "td.reduce", "td.scan") &&
         !IR_EXISTS(find_obstacle(arena, function, (ir_ops_t){&op, 1})));
    if (is_shared || ascend_on_cube(op) == cube) VEC_PUSH(arena, &own, op);
  }
  return own;
}

static void keep_only(arena_t *arena, MlirOperation function, bool cube) {
  flow_prune(arena, function, effects_of(arena, function, cube));
  ir_ops_t ops = ir_collect(arena, function, NULL);
  for (int i = 0; i < ops.count; ++i) {
    ir_remove_attr(ops.at[i], ASCEND_CUBE);
    ir_remove_attr(ops.at[i], ASCEND_STAGE);
  }
}

static bool separate_cores(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  if (!ascend_has_rings(function)) return true;
  MlirOperation obstacle = find_obstacle(arena, function, effects_of(arena, function, true));
  if (IR_EXISTS(obstacle))
    return pass_error(pass, obstacle,
                      "on ascend910b, the control flow and addresses around a dot cannot depend "
                      "on this result, which only the vector cores can compute");
  ir_builder_t b = ir_builder_after(arena, function);
  MlirOperation cube = ir_clone(&b, function, &(map_t){arena});
  const char *name = arena_format(arena, "%s.cube", ir_string_attr(function, "sym_name"));
  ir_set_attr(cube, "sym_name", ir_text_attr(&b, name));
  ir_set_flag(cube, ASCEND_CUBE);
  keep_only(arena, cube, true);
  keep_only(arena, function, false);
  return true;
}

const pass_info_t pass_ascend_separate_cores = {
    "ascend-separate-cores", "Make one function for each kind of core", separate_cores};
