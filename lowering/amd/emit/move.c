// Ops that change the shape of a tensor. Where the layouts allow, they only rename registers.
#include "lowering/amd/emit/thread.h"

static amd_point_t reshaped_point(const amd_point_t *point, const ir_shape_t *from,
                                  const ir_shape_t *to) {
  int64_t flat = 0;
  for (int axis = 0; axis < from->rank; ++axis) flat = (flat * from->size[axis]) + point->at[axis];
  amd_point_t result = {0};
  for (int axis = to->rank - 1; axis >= 0; flat /= to->size[axis--])
    result.at[axis] = flat % to->size[axis];
  return result;
}

// Turns a point of the result into one of an operand, and returns which operand.
static int trace_back(MlirOperation op, const ir_shape_t *shape, amd_point_t *point) {
  ir_shape_t source = ir_shape(ir_type(ir_operand(op, 0)));
  const amd_point_t old = *point;
  if (ir_is(op, OP_TD_RESHAPE)) *point = reshaped_point(&old, shape, &source);
  if (ir_is(op, OP_TD_CONCAT)) {
    int axis = (int)ir_int_attr(op, "axis", 0);
    if (old.at[axis] < source.size[axis]) return 0;
    point->at[axis] -= source.size[axis];
    return 1;
  }
  for (int axis = 0; axis < shape->rank; ++axis) {
    if (ir_is(op, OP_TD_BROADCAST) && source.size[axis] == 1) point->at[axis] = 0;
    if (ir_is(op, OP_TD_TRANSPOSE))
      point->at[ir_array_at(ir_attr(op, "order"), axis)] = old.at[axis];
    if (ir_is(op, OP_TD_SLICE)) point->at[axis] += ir_array_at(ir_attr(op, "offsets"), axis);
  }
  return 0;
}

static void rename_registers(amd_thread_t *t, MlirOperation op) {
  amd_layout_t layout = amd_layout_of(ir_result(op, 0));
  amd_layout_t sources[2] = {amd_layout_of(ir_operand(op, 0)),
                             amd_layout_of(ir_operand(op, ir_operand_count(op) - 1))};
  ir_values_t registers = amd_define(t, ir_result(op, 0));
  for (int i = 0; i < registers.count; ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    int from = trace_back(op, &layout.shape, &point);
    registers.at[i] = amd_get(t, ir_operand(op, from)).at[amd_register_at(&sources[from], &point)];
  }
}

void amd_emit_move(amd_thread_t *t, MlirOperation op) {
  (ir_has_attr(op, AMD_SHARED) ? amd_emit_exchange : rename_registers)(t, op);
}
