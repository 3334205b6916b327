// td-ascend-vectorize: rewrites what would go element by element on the scalar unit, where several
// vector instructions can do it: integer arithmetic, lookups, reductions and scans. It waits until
// tensors are cut, because these rewrites would tie their axes or hide their addresses from
// analyses.
//
//   %s = td.reduce %x : 64xi32  =>  %front = td.slice %x at [0] : 32xi32
//                                   %back = td.slice %x at [32] : 32xi32
//                                   %s = td.reduce (arith.addi %front, %back) : 32xi32
//
// Needs:    td-ascend-split-rows.
// Promises: the math functions left have instructions. Integers that only scalar loops use, such as
//           addresses, stay as they are. New ops inherit the ascend.strips mark.
#include "lowering/ascend/bufferize/vectorize.h"

#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/expansions.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

typedef struct {
  arena_t *arena;
  map_t unstored;  // As in bufferizer_t.
  bool has_changed;
} vectorizer_t;

static ir_values_t for_vector_unit(ir_builder_t *b, MlirOperation op) {
  if (IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN)) return vectorize_fold(b, op);
  if (ir_is(op, OP_TD_TAKE)) return ascend_one_result(b->arena, vectorize_take(b, op));
  if (!ir_has(op, TRAIT_ELEMENTWISE) || !ir_is_tensor(ir_type(ir_result(op, 0)))) return IR_NONE;
  return ascend_one_result(b->arena, vectorize_integers(b, op));
}

// Scalar loops keep the integer that they compute for themselves.
static void redirect_vector_users(vectorizer_t *v, MlirValue from, MlirValue to) {
  VEC_FOR_EACH(user, ir_users(v->arena, from)) {
    if (!element_loop_is_user(&v->unstored, user, from))
      for (int i = 0; i < ir_operand_count(user); ++i)
        if (IR_SAME(ir_operand(user, i), from)) mlirOperationSetOperand(user, i, to);
  }
}

// From last to first, so that it is known which unit runs the users of an op.
static void vectorize_all(vectorizer_t *v, ir_ops_t ops) {
  for (int i = ops.count - 1; i >= 0; --i) {
    MlirOperation op = ops.at[i];
    rewritten_t made = ascend_rewrite(v->arena, op, ascend_expansion);
    bool may_stay = !made.results.count && element_can_compute_on_demand(op);
    if (may_stay && element_note_if_unstored(v->arena, &v->unstored, op)) continue;
    if (!made.results.count) made = ascend_rewrite(v->arena, op, for_vector_unit);
    if (!made.results.count) continue;
    if (may_stay) {
      redirect_vector_users(v, ir_result(op, 0), made.results.at[0]);
    } else {
      ir_replace_uses(ir_results(v->arena, op), made.results);
    }
    map_set(&v->unstored, op.ptr, op.ptr);
    v->has_changed = true;
    vectorize_all(v, made.ops);
  }
}

static bool vectorize(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function)) return true;
  vectorizer_t v = {pass->arena, {pass->arena}};
  vectorize_all(&v, ir_collect(pass->arena, function, OP_ANY));
  if (v.has_changed) order_remove_dead(pass->arena, function);
  return true;
}

const pass_info_t pass_ascend_vectorize = {
    "td-ascend-vectorize", "Rewrite integers, lookups and folds for the vector unit",
    .on_function = vectorize};
