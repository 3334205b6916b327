// td-ascend-interleave: a vector instruction that depends on the one before waits some thirty
// cycles for it to finish, however short either is. This spreads the steps of short chains, such as
// the updates of one value for each row, among the long instructions, so that one wait serves both.
//
//   %a = math.exp %long       %c = math.log %short
//   %b = math.sqrt %a     =>  %a = math.exp %long
//   %c = math.log %short      %d = math.absf %c
//   %d = math.absf %c         %b = math.sqrt %a
//
// Needs:    td-ascend-split-rows.
// Promises: the same groups of equally marked ops. Long ops and effects keep their order.
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

enum { SHORT_ELEMENTS = 256 };

static bool is_short(MlirOperation op) {
  return ir_has(op, TRAIT_ELEMENTWISE) && ir_is_tensor(ir_type(ir_result(op, 0))) &&
         ir_element_count(ir_type(ir_result(op, 0))) <= SHORT_ELEMENTS;
}

// These become no instruction of their own, so they move along with their users.
static bool is_free(MlirOperation op) {
  return IR_IS_ANY(op, OP_CONSTANT, OP_TD_SPLAT, OP_TD_BROADCAST, OP_TD_RESHAPE, OP_CMPF) ||
         (ir_has(op, TRAIT_ELEMENTWISE) && !ir_is_tensor(ir_type(ir_result(op, 0))));
}

// Builds the new order by moving ops, one after another, in front of `end`.
typedef struct {
  arena_t *arena;
  MlirOperation end;
  map_t waiting;  // The ops that have not been moved yet.
} scheduler_t;

static bool is_waiting(const scheduler_t *scheduler, MlirOperation op) {
  return IR_EXISTS(op) && map_get(&scheduler->waiting, op.ptr);
}

static void schedule_inputs(scheduler_t *scheduler, MlirOperation op);

static void schedule(scheduler_t *scheduler, MlirOperation op) {
  if (!is_waiting(scheduler, op)) return;
  schedule_inputs(scheduler, op);
  map_set(&scheduler->waiting, op.ptr, NULL);
  mlirOperationMoveBefore(op, scheduler->end);
}

static void schedule_inputs(scheduler_t *scheduler, MlirOperation op) {
  VEC_FOR_EACH(input, flow_inputs(scheduler->arena, op)) schedule(scheduler, ir_producer(input));
}

static bool is_ready(const scheduler_t *scheduler, MlirOperation op) {
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirOperation input = ir_producer(ir_operand(op, i));
    bool is_view = is_free(input) && ir_is_tensor(ir_type(ir_result(input, 0)));
    if (is_waiting(scheduler, input) && !(is_view && is_ready(scheduler, input))) return false;
  }
  return true;
}

// Before each long op go the short ones whose inputs are ready.
static void interleave_group(arena_t *arena, ir_ops_t ops) {
  scheduler_t scheduler = {arena, mlirOperationGetNextInBlock(ops.at[ops.count - 1]), {arena}};
  for (int i = 0; i < ops.count; ++i) map_set(&scheduler.waiting, ops.at[i].ptr, ops.at[i].ptr);
  ir_ops_t shorts = {0};
  VEC_FOR_EACH(op, ops)
    if (is_short(op) && !is_free(op)) VEC_PUSH(arena, &shorts, op);
  for (int i = 0; i < ops.count; ++i) {
    if (is_short(ops.at[i]) || is_free(ops.at[i])) continue;
    schedule_inputs(&scheduler, ops.at[i]);
    ir_ops_t ready = {0};
    int left = 0;
    for (int j = 0; j < shorts.count; ++j) {
      MlirOperation op = shorts.at[j];
      if (!is_waiting(&scheduler, op)) continue;
      shorts.at[left++] = op;
      if (is_ready(&scheduler, op)) VEC_PUSH(arena, &ready, op);
    }
    shorts.count = left;
    for (int j = 0; j < ready.count; ++j) schedule(&scheduler, ready.at[j]);
    schedule(&scheduler, ops.at[i]);
  }
  for (int i = 0; i < ops.count; ++i) schedule(&scheduler, ops.at[i]);
}

static bool ends_group(arena_t *arena, MlirOperation op) {
  (void)arena;
  return flow_is_control(op) || ascend_is_ring_op(op) || ir_is(op, OP_TD_BARRIER);
}

static bool interleave(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function) || !pass->settings->optimise) return true;
  VEC_FOR_EACH(ops, order_segments(pass->arena, function, ends_group)) {
    for (int first = 0, end = 0; first < ops.count; first = end) {
      MlirAttribute mark = ir_attr(ops.at[first], ASCEND_STRIPS);
      while (end < ops.count && IR_SAME(ir_attr(ops.at[end], ASCEND_STRIPS), mark)) ++end;
      interleave_group(pass->arena, (ir_ops_t){ops.at + first, end - first});
    }
  }
  return true;
}

const pass_info_t pass_ascend_interleave = {"td-ascend-interleave",
                                            "Hide short vector instructions behind long ones",
                                            .on_function = interleave};
