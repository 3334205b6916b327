// Ops that move a tile's elements to other positions.
#include "lowering/cpu/emit/emitter.h"

void emit_reshape(emitter_t *e, MlirOperation op) {
  ir_builder_t *b = e->b;
  const buffer_t *result = buffer_for(e, ir_result(op, 0));
  MlirType source = ir_type(ir_operand(op, 0));
  // Neighbours along the last axis stay neighbours, as long as a vector fits in both rows.
  int source_axis = axes_innermost(source);
  int axis = axes_innermost(result->type);
  int lanes = (int)min64(cpu_lanes_for(&e->machine, ir_size(source, source_axis)),
                         cpu_lanes_for(&e->machine, ir_size(result->type, axis)));
  nest_t nest = nest_with(axis, lanes);
  nest_open_tile(e, &nest, result->type, 0);

  MlirValue position = ir_i64(b, 0);
  for (int i = 0; i < ir_rank(result->type); ++i)
    position = ir_add(b, ir_mul_int(b, position, ir_size(result->type, i)),
                      index_value(e, nest.point.at[i]));
  point_t from = {.lane_axis = source_axis, .lanes = lanes};
  for (int i = ir_rank(source) - 1; i >= 0; --i) {
    from.at[i].dynamic = ir_binary_int(b, OP_REMUI, position, ir_size(source, i));
    position = ir_binary_int(b, OP_DIVUI, position, ir_size(source, i));
  }
  buffer_store(e, result, &nest.point, emit_value(e, ir_operand(op, 0), &from));
  nest_close(e, &nest);
}

void emit_slice(emitter_t *e, MlirOperation op) {
  const buffer_t *result = buffer_for(e, ir_result(op, 0));
  nest_t nest = nest_over_vectors(e, result->type, result->lane_axis);
  point_t from = nest.point;
  for (int axis = 0; axis < ir_rank(result->type); ++axis)
    from.at[axis].constant += ir_array_at(ir_attr(op, "offsets"), axis);
  buffer_store(e, result, &nest.point, emit_value(e, ir_operand(op, 0), &from));
  nest_close(e, &nest);
}

void emit_concat(emitter_t *e, MlirOperation op) {
  const buffer_t *result = buffer_for(e, ir_result(op, 0));
  int axis = (int)ir_int_attr(op, "axis", 0);
  int64_t start = 0;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue part = ir_operand(op, i);
    nest_t nest = nest_over_vectors(e, ir_type(part), result->lane_axis);
    point_t to = point_moved(nest.point, axis, start);
    buffer_store(e, result, &to, emit_value(e, part, &nest.point));
    nest_close(e, &nest);
    start += ir_size(ir_type(part), axis);
  }
}

// An index outside the source has no defined result, but must not leave its buffer.
void emit_take(emitter_t *e, MlirOperation op) {
  const buffer_t *result = buffer_for(e, ir_result(op, 0));
  MlirValue source = ir_operand(op, 0);
  int axis = (int)ir_int_attr(op, "axis", 0);
  nest_t nest = nest_over_elements(e, result->type);
  MlirValue index = ir_resize_unsigned(e->b, emit_value(e, ir_operand(op, 1), &nest.point), 64);
  point_t from = nest.point;
  from.at[axis] =
      (index_t){ir_binary_int(e->b, OP_MINUI, index, ir_size(ir_type(source), axis) - 1)};
  buffer_store(e, result, &nest.point, emit_value(e, source, &from));
  nest_close(e, &nest);
}

void emit_histogram(emitter_t *e, MlirOperation op) {
  ir_builder_t *b = e->b;
  const buffer_t *counts = buffer_for(e, ir_result(op, 0));
  emit_fill(e, counts, ir_zero(b, ir_element(counts->type)));

  nest_t nest = nest_over_elements(e, ir_type(ir_operand(op, 0)));
  MlirValue number = ir_resize_unsigned(b, emit_value(e, ir_operand(op, 0), &nest.point), 64);
  MlirValue is_counted = ir_cmpi_int(b, IR_ULT, number, ir_size(counts->type, 0));
  if (ir_operand_count(op) > 1)
    is_counted = ir_and(b, is_counted, emit_value(e, ir_operand(op, 1), &nest.point));
  MlirOperation branch = ir_if_begin(b, is_counted);
  point_t bin = {.at = {{number}}, .lanes = 1};
  buffer_store(e, counts, &bin, ir_add_int(b, buffer_load(e, counts, &bin), 1));
  ir_if_end(b, branch, IR_NONE);
  nest_close(e, &nest);
}
