// Loop nests over the elements of a tile.
#include "lowering/cpu/emit/emitter.h"

MlirValue index_value(emitter_t *e, index_t index) {
  return IR_EXISTS(index.dynamic) ? ir_add_int(e->b, index.dynamic, index.constant)
                                  : ir_i64(e->b, index.constant);
}

point_t point_in_operand(MlirOperation op, int operand, const point_t *point) {
  point_t mapped = {.lane_axis = NO_AXIS, .lanes = 1};
  for (int axis = 0; axis < ir_rank(ir_type(ir_operand(op, operand))); ++axis) {
    int result_axis = axes_to_result(op, operand, axis);
    if (result_axis == NO_AXIS) continue;
    mapped.at[axis] = point->at[result_axis];
    if (result_axis != point->lane_axis) continue;
    mapped.lane_axis = axis;
    mapped.lanes = point->lanes;
  }
  return mapped;
}

span_t span_of(const emitter_t *e, MlirType type, int axis) {
  if (axis != NO_AXIS && axis == e->panel.axis) return (span_t){{e->panel.start}, e->panel.width};
  return (span_t){.count = ir_size(type, axis)};
}

void nest_open_between(emitter_t *e, nest_t *nest, int axis, MlirValue from, MlirValue to,
                       int64_t step) {
  ir_loop_t loop = ir_for_begin(e->b, from, to, ir_i64(e->b, step), nest->carried);
  nest->loops[nest->depth++] = loop;
  nest->carried = loop.carried;
  nest->point.at[axis] = (index_t){loop.index};
}

void nest_open(emitter_t *e, nest_t *nest, int axis, span_t span, int64_t step) {
  if (span.count == step) {
    nest->point.at[axis] = span.from;
    return;
  }
  // Counting from zero shows LLVM the trip count.
  nest_open_between(e, nest, axis, ir_i64(e->b, 0), ir_i64(e->b, span.count), step);
  index_t *index = &nest->point.at[axis];
  if (IR_EXISTS(span.from.dynamic))
    index->dynamic = ir_add(e->b, index->dynamic, span.from.dynamic);
  index->constant = span.from.constant;
}

void nest_open_tile(emitter_t *e, nest_t *nest, MlirType type, uint32_t skipped) {
  int lane_axis = nest->point.lane_axis;
  for (int axis = 0; axis < ir_rank(type); ++axis)
    if (axis != lane_axis && !(skipped & (1U << axis)))
      nest_open(e, nest, axis, span_of(e, type, axis), 1);
  if (lane_axis != NO_AXIS && !(skipped & (1U << lane_axis)))
    nest_open(e, nest, lane_axis, span_of(e, type, lane_axis), nest->point.lanes);
}

nest_t nest_over_vectors(emitter_t *e, MlirType type, int lane_axis) {
  nest_t nest = nest_with(lane_axis, cpu_lanes_for(&e->machine, span_of(e, type, lane_axis).count));
  nest_open_tile(e, &nest, type, 0);
  return nest;
}

nest_t nest_over_elements(emitter_t *e, MlirType type) {
  return nest_over_vectors(e, type, NO_AXIS);
}

void nest_close(emitter_t *e, nest_t *nest) {
  while (nest->depth > 0)
    nest->carried = ir_for_end(e->b, nest->loops[--nest->depth], nest->carried);
}
