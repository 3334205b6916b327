// Moves runs of elements between a tile and global memory, and touches no other address.
#include "lowering/cpu/emit/emitter.h"

static void move_between(emitter_t *e, const run_t *run, point_t point, MlirValue from,
                         MlirValue to, bool is_ragged) {
  ir_builder_t *b = e->b;
  if (IR_SAME(from, to)) return;
  int axis = point.lane_axis;
  MlirValue stride = run->stride;
  if (point.lanes > 1 && !ir_equals_int(stride, 0)) stride = ir_i64(b, 1);
  stride = ir_mul_int(b, stride, ir_element_bytes(run->element));
  MlirValue last = ir_add_int(b, to, -point.lanes);

  nest_t nest = {.point = point};
  bool in_segments = e->wants_segments && point.lanes > 1;
  if (in_segments)
    nest_open_segments(e, &nest, from, to, point.lanes, is_ragged);
  else
    nest_open_between(e, &nest, axis, from, to, point.lanes);
  MlirValue *index = &nest.point.at[axis].dynamic;
  // The last vector steps back to end with the run. Moving some elements twice is cheaper than a
  // mask, which many CPUs lack for narrow types.
  if (is_ragged && !in_segments) *index = ir_binary(b, OP_MINSI, *index, last);
  run->move(e, run, &nest.point, llvm_advance(b, run->origin, ir_mul(b, *index, stride)));
  nest_close(e, &nest);
}

void emit_run(emitter_t *e, const run_t *run, point_t point) {
  ir_builder_t *b = e->b;
  if (run->combine) {
    emit_atomic_run(e, run, point);
    return;
  }
  int lanes = point.lanes;
  int64_t stride = 1;
  bool is_stride_known = ir_match_int(run->stride, &stride);
  bool repeats_one_load = stride == 0 && run->buffer;
  MlirValue middle = run->from;  // Where vectors end and single elements begin.
  if (lanes > 1 && (stride == 1 || repeats_one_load)) {
    MlirValue count = ir_sub(b, run->to, run->from);
    int64_t known = 0;
    bool is_count_known = ir_match_int(count, &known);
    MlirValue fits =
        is_count_known ? ir_bool(b, known >= lanes) : ir_cmpi_int(b, IR_SGE, count, lanes);
    if (!is_stride_known) fits = ir_and(b, fits, ir_cmpi_int(b, IR_EQ, run->stride, 1));
    bool is_ragged = !is_count_known || known % lanes != 0;
    bool leaves_end = is_ragged && run->stays_aligned;
    MlirValue end = leaves_end ? ir_binary_int(b, OP_ANDI, run->to, -lanes) : run->to;
    middle = ir_select(b, fits, end, run->from);
    move_between(e, run, point, run->from, middle, is_ragged && !leaves_end);
  }
  point.lanes = 1;
  move_between(e, run, point, middle, run->to, false);
}

void run_move_in(emitter_t *e, const run_t *run, const point_t *point, MlirValue address) {
  int lanes = ir_equals_int(run->stride, 0) ? 1 : point->lanes;
  MlirValue x = memory_load(e, address, run->element, lanes);
  x = emit_float_conversion(e, x, run->element, ir_element(run->buffer->type), false);
  buffer_store(e, run->buffer, point, emit_splat(e, x, point->lanes));
}

void run_move_out(emitter_t *e, const run_t *run, const point_t *point, MlirValue address) {
  memory_store(e, address, emit_value(e, run->value, point));
}
