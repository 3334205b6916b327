// td-ascend-separate-cores: makes one function for the cube and one for the vector cores. Each
// keeps its own effects and what they need, so scalar code and control flow end up in both. A
// scalar that the cube needs but cannot compute, such as a loop bound from a reduction, is sent to
// it.
//
//   func.func @f                  func.func @f
//     scf.for                 =>    scf.for { math.exp }
//       td.dot {ascend.cube}      func.func @f.cube {ascend.cube}
//       math.exp                    scf.for { td.dot }
//
// Needs:    td-ascend-build-rings.
// Promises: a kernel with dots is followed by a function marked for the cube, in which the only
//           ops on tensors are the marked ones. Both have the same barriers.
#include "lowering/analysis/slice.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/numerics/formulas.h"

static bool needs_vector_unit(MlirOperation op) {
  if (ascend_on_cube(op) || flow_is_control(op)) return false;
  if (formula_is_function(op)) return !IR_IS_ANY(op, OP_ABSF, OP_COPYSIGN);
  return (ir_result_count(op) && ir_is_tensor(ir_type(ir_result(op, 0)))) ||
         (ir_operand_count(op) && ir_is_tensor(ir_type(ir_operand(op, 0))));
}

// The last scalar that `roots` need but the cube cannot compute; null if there is none.
static MlirOperation find_vector_only_scalar(arena_t *arena, MlirOperation function,
                                             ir_ops_t roots) {
  ir_ops_t slice = slice_of(arena, function, roots);
  for (int i = slice.count - 1; i >= 0; --i) {
    MlirOperation op = slice.at[i];
    if (needs_vector_unit(op) && ir_result_count(op) && !ir_is_tensor(ir_type(ir_result(op, 0))))
      return op;
  }
  return IR_NO_OP;
}

// One vector core leaves `scalar` in the mailbox, and all three cores read it from there.
static void send_through_mailbox(pass_t *pass, MlirOperation function, MlirValue scalar) {
  ir_builder_t b = ir_builder_after(pass->arena, ir_producer(scalar));
  MlirValue box =
      IR_CREATE_VALUE(&b, OP_TILE_RESERVE, IR_NONE, IR_TYPES(ir_ptr_type(ir_type(scalar))),
                      IR_ATTRS({"ring", ir_i64_attr(&b, ASCEND_MAILBOX)}));
  MlirOperation post = IR_CREATE(&b, OP_TD_SCATTER, IR_VALUES(box, scalar));
  IR_CREATE(&b, OP_TD_BARRIER);
  MlirOperation fetch = IR_CREATE(&b, OP_TD_GATHER, IR_VALUES(box), IR_TYPES(ir_type(scalar)));
  ir_set_flag(fetch, ACCESS_VOLATILE);
  IR_CREATE(&b, OP_TD_BARRIER);
  mlirValueReplaceAllUsesOfWith(scalar, ir_result(fetch, 0));
  mlirOperationSetOperand(post, 1, scalar);

  int64_t bytes[ASCEND_RINGS] = {[ASCEND_MAILBOX] = ASCEND_REPEAT_BYTES};
  for (int ring = 0; ring < ASCEND_MAILBOX; ++ring)
    bytes[ring] = ir_array_at(ir_attr(function, ASCEND_RING_BYTES), ring);
  ir_set_attr(function, ASCEND_RING_BYTES, ir_i64_array_attr(&b, ASCEND_RINGS, bytes));
  pass_remark(pass, fetch, "the cube waits for this scalar, which only a vector core can compute");
}

// The effects that the cube's function keeps, or else those that the vector cores' keeps.
static ir_ops_t effects_of(arena_t *arena, MlirOperation function, bool cube) {
  ir_ops_t own = {0};
  VEC_FOR_EACH(op, order_filter(arena, function, order_has_effect)) {
    // An assert may guard the cube's addresses too.
    bool is_shared = ir_is(op, OP_TD_BARRIER) ||
                     (cube && ir_is(op, OP_TD_ASSERT) && !needs_vector_unit(op) &&
                      !IR_IS_ANY(ir_parent(op), OP_TD_REDUCE, OP_TD_SCAN) &&
                      !IR_EXISTS(find_vector_only_scalar(arena, function, (ir_ops_t){&op, 1})));
    if (is_shared || ascend_on_cube(op) == cube) VEC_PUSH(arena, &own, op);
  }
  return own;
}

static void keep_only(arena_t *arena, MlirOperation function, bool cube) {
  slice_keep_only(arena, function, effects_of(arena, function, cube));
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    ir_remove_attr(op, ASCEND_CUBE);
    ir_remove_attr(op, ASCEND_STAGE);
  }
}

static bool separate_cores(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  if (!ascend_has_rings(function)) return true;
  for (MlirOperation op;
       IR_EXISTS(op = find_vector_only_scalar(arena, function, effects_of(arena, function, true)));)
    for (int i = 0; i < ir_result_count(op); ++i)
      send_through_mailbox(pass, function, ir_result(op, i));
  ir_builder_t b = ir_builder_after(arena, function);
  MlirOperation cube = ir_clone(&b, function, &(map_t){arena});
  const char *name = arena_format(arena, "%s.cube", ir_string_attr(function, "sym_name"));
  ir_set_attr(cube, "sym_name", ir_text_attr(&b, name));
  ir_set_flag(cube, ASCEND_CUBE);
  keep_only(arena, cube, true);
  keep_only(arena, function, false);
  return true;
}

const pass_info_t pass_ascend_separate_cores = {"td-ascend-separate-cores",
                                                "Make one function for each kind of core",
                                                .on_function = separate_cores};
