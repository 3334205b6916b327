// Accesses through pointers: one instruction for each register, in the lanes that its mask allows.
#include "lowering/amd/emit/thread.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/llvm/ops.h"

static MlirValue access_one(amd_thread_t *t, const pointer_access_t *a, int index) {
  MlirValue pointer = amd_global(t, amd_get(t, a->pointers).at[index]);
  if (!IR_EXISTS(a->value)) {
    MlirValue loaded = amd_load(t, pointer, amd_register_type(t, a->element));
    if (ir_has_attr(a->op, ACCESS_VOLATILE)) llvm_mark_volatile(loaded);
    return loaded;
  }
  MlirValue value = amd_get(t, a->value).at[index];
  const char *ordering = ir_string_attr(a->op, "ordering");
  if (ir_is(a->op, OP_TD_ATOMIC))
    return amd_atomic(t, effect_atomic_kind(a->op), ordering, "agent", pointer, value);
  if (IR_EXISTS(a->expected))
    return amd_compare_and_swap(t, ordering, pointer, amd_get(t, a->expected).at[index], value);
  amd_store(t, pointer, value);
  return IR_NO_VALUE;
}

static MlirValue fill_at(amd_thread_t *t, const pointer_access_t *a, int index) {
  if (IR_EXISTS(a->fill)) return amd_get(t, a->fill).at[index];
  return ir_result_count(a->op) ? ir_zero(t->b, amd_register_type(t, a->element)) : IR_NO_VALUE;
}

void amd_emit_pointer_access(amd_thread_t *t, MlirOperation op) {
  pointer_access_t a = pointer_access_of(op);
  amd_layout_t layout = amd_layout_of(a.pointers);
  ir_values_t results = ir_result_count(op) ? amd_define(t, ir_result(op, 0)) : IR_NONE;
  MlirValue takes_part =
      ir_is(op, OP_TD_GATHER) ? ir_bool(t->b, true) : amd_has_first_copy(t, &layout);
  for (int i = 0; i < amd_register_count(&layout); ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    MlirValue active = ir_and(t->b, takes_part, amd_is_real(t, &layout, &point));
    if (IR_EXISTS(a.mask)) active = ir_and(t->b, active, amd_get(t, a.mask).at[i]);
    MlirValue fill = fill_at(t, &a, i);
    MlirOperation branch = amd_if(t, active);
    MlirValue value = amd_end_if(t, branch, access_one(t, &a, i), fill);
    if (results.count) results.at[i] = value;
  }
  if (ir_has_attr(op, AMD_SHARED)) amd_share_first_copy(t, op, ir_result(op, 0));
}
