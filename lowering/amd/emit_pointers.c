// Accesses through pointers: one instruction for each register, in the lanes that its mask allows.
#include "lowering/amd/passes.h"
#include "lowering/amd/thread.h"

static MlirValue operand_at(amd_thread_t *t, MlirOperation op, int operand, int index) {
  return operand < ir_operand_count(op) ? amd_get(t, ir_operand(op, operand)).at[index]
                                        : IR_NO_VALUE;
}

static MlirValue load(amd_thread_t *t, MlirOperation op, MlirValue pointer) {
  MlirValue value = amd_load(t, pointer, amd_register_type(t, ir_type(ir_result(op, 0))));
  if (ir_has_attr(op, "volatile")) {
    MlirValue loaded = ir_bits(ir_type(value)) == 1 ? ir_operand(ir_producer(value), 0) : value;
    ir_set_flag(ir_producer(loaded), "volatile_");
  }
  return value;
}

static MlirValue access_one(amd_thread_t *t, MlirOperation op, int index) {
  MlirValue pointer = amd_global(t, operand_at(t, op, 0, index));
  if (ir_is(op, "td.gather")) return load(t, op, pointer);
  MlirValue value = operand_at(t, op, 1, index);
  const char *ordering = ir_string_attr(op, "ordering");
  if (ir_is(op, "td.atomic"))
    return amd_atomic(t, ir_string_attr(op, "kind"), ordering, "agent", pointer, value);
  if (ir_is(op, "td.atomic_cas"))
    return amd_compare_and_swap(t, ordering, pointer, value, operand_at(t, op, 2, index));
  amd_store(t, pointer, value);
  return IR_NO_VALUE;
}

static MlirValue mask_at(amd_thread_t *t, MlirOperation op, int index) {
  MlirValue mask = operand_at(t, op, ir_is(op, "td.gather") ? 1 : 2, index);
  return IR_EXISTS(mask) && !ir_is(op, "td.atomic_cas") ? mask : ir_bool(t->b, true);
}

static MlirValue fill_at(amd_thread_t *t, MlirOperation op, int index) {
  if (ir_result_count(op) == 0) return IR_NO_VALUE;
  if (ir_is(op, "td.gather") && ir_operand_count(op) == 3) return operand_at(t, op, 2, index);
  return ir_zero(t->b, amd_register_type(t, ir_type(ir_result(op, 0))));
}

void amd_emit_pointer_access(amd_thread_t *t, MlirOperation op) {
  amd_layout_t layout = amd_layout_of(ir_operand(op, 0));
  ir_values_t results = ir_result_count(op) ? amd_define(t, ir_result(op, 0)) : IR_NONE;
  MlirValue takes_part =
      ir_is(op, "td.gather") ? ir_bool(t->b, true) : amd_has_first_copy(t, &layout);
  for (int i = 0; i < amd_register_count(&layout); ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    MlirValue active = ir_and(t->b, takes_part, amd_is_real(t, &layout, &point));
    active = ir_and(t->b, active, mask_at(t, op, i));
    MlirValue fill = fill_at(t, op, i);
    MlirOperation branch = amd_if(t, active);
    MlirValue value = amd_end_if(t, branch, access_one(t, op, i), fill);
    if (results.count) results.at[i] = value;
  }
  if (ir_has_attr(op, AMD_SHARED)) amd_share_first_copy(t, op, ir_result(op, 0));
}
