// A long loop over views with ragged ends, cut into segments in which each view is either all in
// global memory or all in its edge buffer. The loop's code exists once, and chooses no address:
//
//   while from < end:
//     base = <the view's, at from>; to = <where that changes, or the end>
//     for i in from..to: ... base[i] ...
#include "lowering/cpu/emit/emitter.h"

void nest_open_segments(emitter_t *e, nest_t *nest, MlirValue from, MlirValue to, int64_t step,
                        bool is_ragged) {
  ir_builder_t *b = e->b;
  ir_values_t initial = IR_VALUES(from);
  VEC_FOR_EACH(value, nest->carried) VEC_PUSH(b->arena, &initial, value);
  ir_values_t state = while_less_begin(e, initial, to);
  from = state.at[0];
  if (is_ragged) {  // The last vector steps back to end with the row.
    from = ir_binary(b, OP_MINSI, from, ir_add_int(b, to, -step));
    to = ir_add_int(b, to, 1 - step);
  }
  nest->carried = (ir_values_t){state.at + 1, state.count - 1};
  nest_open_between(e, nest, nest->point.lane_axis, from, to, step);
  e->segment = mlirBlockGetParentOperation(b->block);
  e->wants_segments = false;
}

void nest_close_segments(emitter_t *e, nest_t *nest, MlirOperation loop) {
  ir_builder_t *b = e->b;
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue step = ir_operand(loop, LOOP_STEP);
  MlirValue length = ir_add(b, ir_sub(b, ir_operand(loop, LOOP_TO), from), ir_add_int(b, step, -1));
  ir_values_t next = IR_VALUES(ir_add(b, from, ir_and(b, length, ir_mul_int(b, step, -1))));
  VEC_FOR_EACH(value, nest->carried) VEC_PUSH(b->arena, &next, value);
  ir_values_t results = while_less_end(e, next);
  nest->carried = (ir_values_t){results.at + 1, results.count - 1};
  e->segment = IR_NO_OP;
}

bool segment_covers(const emitter_t *e, const buffer_t *view, const point_t *point) {
  int64_t step = 0;
  if (!IR_EXISTS(e->segment) || !ir_match_int(ir_operand(e->segment, LOOP_STEP), &step))
    return false;
  for (int axis = 0; axis < ir_rank(view->type); ++axis) {
    index_t index = point->at[axis];
    if (axis == view->lane_axis) {
      if (!IR_SAME(index.dynamic, ir_argument(ir_body(e->segment, 0), 0)) || index.constant < 0 ||
          index.constant + point->lanes > step)
        return false;
    } else if (IR_EXISTS(index.dynamic) && ir_defined_inside(index.dynamic, e->segment)) {
      return false;
    }
  }
  return true;
}

MlirValue segment_is_before(emitter_t *e, MlirValue end) {
  ir_builder_t *b = e->b;
  MlirValue to = ir_operand(e->segment, LOOP_TO);
  MlirValue limit = ir_add_int(b, ir_sub(b, end, ir_operand(e->segment, LOOP_STEP)), 1);
  MlirValue is_before = ir_cmpi(b, IR_SLT, ir_operand(e->segment, LOOP_FROM), limit);
  mlirOperationSetOperand(e->segment, LOOP_TO,
                          ir_select(b, is_before, ir_binary(b, OP_MINSI, to, limit), to));
  return is_before;
}
