// Gathers, scatters and atomics: accesses through a pointer for each element.
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/cpu/emit/emitter.h"

// Does the access at `address`. Returns what it gives, if anything.
static MlirValue touch(emitter_t *e, const pointer_access_t *a, const point_t *point,
                       MlirValue address) {
  MlirValue pointer = llvm_pointer_from(e->b, address);
  if (ir_is(a->op, OP_TD_GATHER)) {
    MlirValue x = memory_load(e, pointer, a->element, point->lanes);
    if (ir_has_attr(a->op, ACCESS_VOLATILE)) llvm_mark_volatile(x);
    return x;
  }
  MlirValue value = emit_value(e, a->value, point);
  if (ir_is(a->op, OP_TD_ATOMIC))
    return emit_atomic_update(e, effect_atomic_kind(a->op), a->element, pointer, value);
  if (IR_EXISTS(a->expected))
    return emit_compare_and_swap(e, pointer, emit_value(e, a->expected, point), value);
  memory_store(e, pointer, value);
  return IR_NO_VALUE;
}

static MlirValue masked_result(emitter_t *e, const pointer_access_t *a, const point_t *point) {
  if (IR_EXISTS(a->fill)) return emit_value(e, a->fill, point);
  return ir_zero(e->b, register_type(e, a->element, 1));
}

static MlirValue touch_if_unmasked(emitter_t *e, const pointer_access_t *a, const point_t *point) {
  if (!IR_EXISTS(a->mask)) return touch(e, a, point, emit_value(e, a->pointers, point));
  MlirOperation branch = ir_if_begin(e->b, emit_value(e, a->mask, point));
  MlirValue x = touch(e, a, point, emit_value(e, a->pointers, point));
  if (!IR_EXISTS(x)) {
    ir_if_end(e->b, branch, IR_NONE);
    return x;
  }
  ir_else(e->b, &branch, IR_VALUES(x));
  return ir_if_end(e->b, branch, IR_VALUES(masked_result(e, a, point))).at[0];
}

// Most vectors of pointers turn out to be neighbours with nothing masked, as in the rows of an
// embedding table. Those take one instruction, and the others a loop.
static void access_vector(emitter_t *e, const pointer_access_t *a, const point_t *point) {
  ir_builder_t *b = e->b;
  MlirValue addresses = emit_value(e, a->pointers, point);
  MlirValue first = llvm_lane(b, addresses, ir_i32(b, 0));
  MlirValue neighbours =
      ir_add(b, emit_splat(e, first, point->lanes),
             emit_lane_numbers(e, 64, point->lanes, ir_element_bytes(a->element)));
  MlirValue is_plain = ir_cmpi(b, IR_EQ, addresses, neighbours);
  if (IR_EXISTS(a->mask)) is_plain = ir_and(b, is_plain, emit_value(e, a->mask, point));

  MlirOperation branch = ir_if_begin(b, llvm_all(b, is_plain));
  keep_results(e, a->op, point, IR_VALUES(touch(e, a, point, first)));
  ir_else(b, &branch, IR_NONE);
  nest_t lanes = {.point = *point};
  lanes.point.lanes = 1;
  nest_open(e, &lanes, point->lane_axis, (span_t){point->at[point->lane_axis], point->lanes}, 1);
  keep_results(e, a->op, &lanes.point, IR_VALUES(touch_if_unmasked(e, a, &lanes.point)));
  nest_close(e, &lanes);
  ir_if_end(b, branch, IR_NONE);
}

void emit_pointer_access(emitter_t *e, MlirOperation op) {
  pointer_access_t a = pointer_access_of(op);
  if (pointer_access_run_axis(op) != NO_AXIS) {
    emit_access_in_runs(e, &a);
    return;
  }
  nest_t nest =
      nest_over_vectors(e, ir_type(a.pointers), (int)ir_int_attr(op, CPU_VECTOR_AXIS, NO_AXIS));
  if (nest.point.lanes > 1)
    access_vector(e, &a, &nest.point);
  else
    keep_results(e, op, &nest.point, IR_VALUES(touch_if_unmasked(e, &a, &nest.point)));
  nest_close(e, &nest);
}
