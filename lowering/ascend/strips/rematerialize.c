// td-ascend-rematerialize: gives each user its own copy of a constant, a broadcast or a short index
// expression. Shared, they would tie unrelated axes together, such as the rows and the columns of
// a square mask, and would be carried from stage to stage at their full size. An expression
// that is too long to copy, such as a hash of the rows, leaves the loops that do not change it.
//
//   %r = td.range  =>  %r1 = td.range, f(%r1)
//   f(%r), g(%r)       %r2 = td.range, g(%r2)
//
// Needs:    nothing.
// Promises: such a value serves one user, and is made just before it.
#include "lowering/analysis/axes.h"
#include "lowering/analysis/loop.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

enum { MAX_INDEX_OPS = 12, TOO_MANY = MAX_INDEX_OPS + 1 };
enum { MOST_HOISTED_ELEMENTS = 256 };  // They occupy UB for the whole loop.

static bool is_free(MlirOperation op) {
  if (IR_IS_ANY(op, OP_CONSTANT, OP_TD_RANGE, OP_TD_SPLAT, OP_TD_BROADCAST)) return true;
  return ir_is(op, OP_TD_RESHAPE) && axes_is_view(op);
}

// How many integer operations make `value` from ranges and scalars. Counting stops once it exceeds
// `budget`, and a value that needs anything else costs TOO_MANY.
static int index_cost(MlirValue value, int budget) {
  if (!ir_is_tensor(ir_type(value))) return 0;
  MlirOperation op = ir_producer(value);
  bool is_index_arithmetic = ir_has(op, TRAIT_ELEMENTWISE) && !ir_is_float(ir_type(value));
  if (budget < 0 || (!is_free(op) && !is_index_arithmetic)) return TOO_MANY;
  int cost = is_index_arithmetic;
  for (int i = 0; i < ir_operand_count(op) && cost <= budget; ++i)
    cost += index_cost(ir_operand(op, i), budget - cost);
  return cost;
}

static bool is_copied(MlirValue value) {
  return ir_is_tensor(ir_type(value)) &&
         (is_free(ir_producer(value)) || index_cost(value, MAX_INDEX_OPS) <= MAX_INDEX_OPS);
}

// Elementwise ops tie the axes of their operands anyway, so a tree of them shares its `copies`.
static void copy_operands(arena_t *arena, MlirOperation user, map_t *copies) {
  for (int i = 0; i < ir_operand_count(user); ++i) {
    MlirValue value = ir_operand(user, i);
    if (!is_copied(value)) continue;
    MlirOperation op = ir_producer(value);
    map_t own = {arena};
    map_t *shared = ir_has(user, TRAIT_ELEMENTWISE) && !is_free(op) ? copies : &own;
    if (IR_SAME(ir_mapped(shared, value), value)) {
      ir_builder_t b = ir_builder_before(arena, user);
      MlirOperation copy = ir_clone(&b, op, &(map_t){arena});
      copy_operands(arena, copy, shared);
      ir_map(shared, value, ir_result(copy, ir_position(value)));
    }
    mlirOperationSetOperand(user, i, ir_mapped(shared, value));
  }
}

// Those that are short come back as copies.
static void hoist_index_expressions(arena_t *arena, MlirOperation loop) {
  VEC_FOR_EACH(op, ir_collect(arena, loop, OP_ANY)) {
    if (!ir_has(op, TRAIT_ELEMENTWISE)) continue;
    MlirValue value = ir_result(op, 0);
    MlirType type = ir_type(value);
    if (ir_is_tensor(type) && ir_is_int(type) && ir_element_count(type) <= MOST_HOISTED_ELEMENTS &&
        loop_is_invariant(loop, value))
      loop_hoist(arena, loop, value);
  }
}

void ascend_copy_to_users(arena_t *arena, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY))
    if (!ir_result_count(op) || !is_copied(ir_result(op, 0)))
      copy_operands(arena, op, &(map_t){arena});
}

static bool rematerialize(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect_inner_first(pass->arena, function, OP_SCF_FOR))
    hoist_index_expressions(pass->arena, loop);
  ascend_copy_to_users(pass->arena, function);
  order_remove_dead(pass->arena, function);
  return true;
}

const pass_info_t pass_ascend_rematerialize = {
    "td-ascend-rematerialize", "Copy constants, broadcasts and index expressions to their users",
    .on_function = rematerialize};
