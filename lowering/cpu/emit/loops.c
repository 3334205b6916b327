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
    mapped.lane_gap = point->lane_gap;
  }
  return mapped;
}

span_t span_of(const emitter_t *e, MlirType type, int axis) {
  if (axis != NO_AXIS && axis == e->panel.axis) return (span_t){{e->panel.start}, e->panel.width};
  bool is_limited = e->filling && axis != NO_AXIS;
  return (span_t){.count = ir_size(type, axis), is_limited ? e->filling->ends[axis] : IR_NO_VALUE};
}

MlirValue span_end(emitter_t *e, span_t span) {
  return IR_EXISTS(span.live) ? span.live : ir_i64(e->b, span.count);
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
  if (e->wants_segments && axis == nest->point.lane_axis) {
    MlirValue from = index_value(e, span.from);
    nest_open_segments(e, nest, from, ir_add(e->b, from, span_end(e, span)), step, false);
    return;
  }
  // Counting from zero shows LLVM the trip count.
  nest_open_between(e, nest, axis, ir_i64(e->b, 0), span_end(e, span), step);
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
  while (nest->depth > 0) {
    bool is_segment = IR_SAME(mlirBlockGetParentOperation(e->b->block), e->segment);
    nest->carried = ir_for_end(e->b, nest->loops[--nest->depth], nest->carried);
    if (is_segment) nest_close_segments(e, nest, e->segment);
  }
}

static void enter_region(ir_builder_t *b, MlirOperation loop, int region, ir_types_t types) {
  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, region, types), b->location);
}

ir_values_t while_less_begin(emitter_t *e, ir_values_t initial, MlirValue end) {
  ir_builder_t *b = e->b;
  ir_types_t types = ir_types_of(b->arena, initial);
  MlirOperation loop = IR_CREATE(b, OP_SCF_WHILE, initial, types, .regions = 2);
  enter_region(b, loop, 0, types);
  ir_values_t operands = IR_VALUES(ir_cmpi(b, IR_SLT, ir_argument(b->block, 0), end));
  VEC_FOR_EACH(value, ir_arguments(b->arena, b->block)) VEC_PUSH(b->arena, &operands, value);
  IR_CREATE(b, OP_SCF_CONDITION, operands);
  enter_region(b, loop, 1, types);
  return ir_arguments(b->arena, b->block);
}

ir_values_t while_less_end(emitter_t *e, ir_values_t next) {
  MlirOperation loop = ir_parent(IR_CREATE(e->b, OP_SCF_YIELD, next));
  *e->b = ir_builder_after(e->b->arena, loop);
  return ir_results(e->b->arena, loop);
}

// Working out where a step ends may take a hundred instructions, and the next step would have to
// wait for them. So an inner loop bets that the length stays the same, and leaves when it does not:
// the processor predicts that branch, and overlaps several steps.
stepping_t stepping_begin(emitter_t *e, MlirValue start, MlirValue end) {
  ir_builder_t *b = e->b;
  MlirType i64 = ir_type(end);
  ir_values_t state = while_less_begin(e, IR_VALUES(start, ir_i64(b, 0)), end);
  stepping_t s = {.length = state.at[1], .end = end};
  s.inner = IR_CREATE(b, OP_SCF_WHILE, IR_VALUES(state.at[0]), IR_TYPES(i64, i64), .regions = 2);
  enter_region(b, s.inner, 0, IR_TYPES(i64));
  s.index = ir_argument(b->block, 0);
  return s;
}

void stepping_end(emitter_t *e, const stepping_t *s, MlirValue next) {
  ir_builder_t *b = e->b;
  MlirValue bet = ir_add(b, s->index, s->length);
  MlirValue goes_on = ir_and(b, ir_cmpi(b, IR_EQ, bet, next), ir_cmpi(b, IR_SLT, bet, s->end));
  IR_CREATE(b, OP_SCF_CONDITION, IR_VALUES(goes_on, s->index, next));
  enter_region(b, s->inner, 1, IR_TYPES(ir_type(next), ir_type(next)));
  IR_CREATE(b, OP_SCF_YIELD, IR_VALUES(ir_add(b, ir_argument(b->block, 0), s->length)));
  *b = ir_builder_after(b->arena, s->inner);
  next = ir_result(s->inner, 1);
  while_less_end(e, IR_VALUES(next, ir_sub(b, next, ir_result(s->inner, 0))));
}
