#include "lowering/cpu/storage.h"

bool storage_is_place(MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (ir_is(op, OP_CONSTANT)) return !IR_EXISTS(ir_constant_of(tile));
  return IR_IS_ANY(op, OP_CPU_BUFFER, OP_CPU_VIEW, OP_CPU_LINKED);
}

bool storage_is_expression(MlirOperation op) {
  MlirValue tile = ir_result(op, 0);
  if (!IR_EXISTS(tile) || !ir_is_tensor(ir_type(tile)) || storage_is_place(tile)) return false;
  return ir_has(op, TRAIT_ELEMENTWISE) || axes_is_view(op) ||
         IR_IS_ANY(op, OP_CONSTANT, OP_TD_RANGE);
}

bool storage_is_write(MlirOpOperand use) {
  MlirOperation user = mlirOpOperandGetOwner(use);
  int operand = (int)mlirOpOperandGetOperandNumber(use);
  if (ir_is(user, OP_CPU_DOT)) return operand == DOT_BUFFER;
  return IR_IS_ANY(user, OP_CPU_STORE, OP_CPU_COPY) && operand == STORE_BUFFER;
}

int64_t storage_extent(MlirOperation statement, MlirType type, int axis) {
  bool is_cut = ir_int_attr(statement, CPU_PANEL_AXIS, NO_AXIS) == axis;
  return is_cut ? ir_int_attr(ir_parent(statement), "width", 0) : ir_size(type, axis);
}

MlirValue storage_is_spared(ir_builder_t *b, MlirValue low, MlirValue high, ir_values_t written) {
  MlirValue is_spared = ir_int(b, ir_with_int_element(ir_type(low), 1), 1);
  for (int i = 0; i < written.count; i += 2)
    is_spared = ir_and(b, is_spared,
                       ir_or(b, ir_cmpi(b, IR_ULE, written.at[i + 1], low),
                             ir_cmpi(b, IR_ULE, high, written.at[i])));
  return is_spared;
}

ir_ops_t storage_statements_using(arena_t *arena, MlirValue place) {
  ir_ops_t statements = {0};
  map_t seen = {arena};
  ir_values_t pending = IR_VALUES(place);
  while (pending.count > 0) {
    MlirValue tile = pending.at[--pending.count];
    IR_FOR_EACH_USE(use, tile) {
      MlirOperation user = mlirOpOperandGetOwner(use);
      if (map_get(&seen, user.ptr)) continue;
      map_set(&seen, user.ptr, user.ptr);
      if (!storage_is_expression(user)) {
        VEC_PUSH(arena, &statements, user);
        continue;
      }
      for (int i = 0; i < ir_result_count(user); ++i) VEC_PUSH(arena, &pending, ir_result(user, i));
    }
  }
  return statements;
}
