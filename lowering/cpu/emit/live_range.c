#include "lowering/cpu/emit/live_range.h"

static MlirValue is_live(emitter_t *e, MlirOperation dot, const point_t *point) {
  MlirValue live = emit_value(e, ir_operand(dot, DOT_MASK), point);
  int masked = dot_masked_operand(dot);
  if (masked == DOT_ACC) return live;
  // Without its sign, a float is zero if its bits are.
  MlirValue bits = ir_as_int(e->b, emit_value(e, ir_operand(dot, masked), point));
  return ir_or(e->b, live, ir_cmpi_int(e->b, IR_NE, ir_binary_int(e->b, "arith.shli", bits, 1), 0));
}

live_range_t find_live_range(emitter_t *e, MlirOperation dot, int axis) {
  ir_builder_t *b = e->b;
  MlirType type = ir_type(ir_operand(dot, DOT_MASK));
  int result_panel_axis = e->panel.axis;
  e->panel.axis = axes_to_operand(dot, DOT_MASK, result_panel_axis);

  int lane_axis = cpu_operand_lane_axis(dot, DOT_MASK);
  int lanes = cpu_lanes_for(&e->machine, span_of(e, type, lane_axis).count);
  int step = axis == lane_axis ? lanes : 1;
  nest_t outer = nest_with(lane_axis, lanes);
  VEC_PUSH(b->arena, &outer.carried, ir_i64(b, ir_size(type, axis)));
  VEC_PUSH(b->arena, &outer.carried, ir_i64(b, 0));
  nest_open(e, &outer, axis, span_of(e, type, axis), step);

  nest_t inner = {.point = outer.point};
  VEC_PUSH(b->arena, &inner.carried, emit_splat(e, ir_bool(b, false), lanes));
  nest_open_tile(e, &inner, type, 1U << axis);
  inner.carried.at[0] = ir_or(b, inner.carried.at[0], is_live(e, dot, &inner.point));
  nest_close(e, &inner);

  MlirValue found = llvm_any(b, inner.carried.at[0]);
  MlirValue here = index_value(e, outer.point.at[axis]);
  MlirValue *range = outer.carried.at;
  range[0] = ir_select(b, found, ir_binary(b, "arith.minsi", range[0], here), range[0]);
  range[1] = ir_select(b, found, ir_add_int(b, here, step), range[1]);
  nest_close(e, &outer);

  e->panel.axis = result_panel_axis;
  return (live_range_t){axis, outer.carried.at[0], outer.carried.at[1]};
}
