// cpu.true_range: sweeps a mask, and notes the first and the last slice with a true element.
#include "lowering/cpu/emit/emitter.h"

void emit_true_range(emitter_t *e, MlirOperation op) {
  ir_builder_t *b = e->b;
  MlirValue mask = ir_operand(op, 0);
  MlirType type = ir_type(mask);
  int axis = (int)ir_int_attr(op, "axis", 0);
  int lane_axis = (int)ir_int_attr(op, "lane_axis", 0);
  int lanes = cpu_lanes_for(&e->machine, span_of(e, type, lane_axis).count);
  int step = axis == lane_axis ? lanes : 1;
  nest_t outer = nest_with(lane_axis, lanes);
  VEC_PUSH(b->arena, &outer.carried, ir_i64(b, ir_size(type, axis)));
  VEC_PUSH(b->arena, &outer.carried, ir_i64(b, 0));
  nest_open(e, &outer, axis, span_of(e, type, axis), step);

  nest_t inner = {.point = outer.point};
  VEC_PUSH(b->arena, &inner.carried, emit_splat(e, ir_bool(b, false), lanes));
  nest_open_tile(e, &inner, type, 1U << axis);
  inner.carried.at[0] = ir_or(b, inner.carried.at[0], emit_value(e, mask, &inner.point));
  nest_close(e, &inner);

  MlirValue found = llvm_any(b, inner.carried.at[0]);
  MlirValue here = index_value(e, outer.point.at[axis]);
  MlirValue *range = outer.carried.at;
  range[0] = ir_select(b, found, ir_binary(b, OP_MINSI, range[0], here), range[0]);
  range[1] = ir_select(b, found, ir_add_int(b, here, step), range[1]);
  nest_close(e, &outer);
  ir_map_all(&e->scalars, ir_results(b->arena, op), outer.carried);
}
