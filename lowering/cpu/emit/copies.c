// Loops that fill a buffer: from a recipe, or from another buffer, transposed or interleaved.
#include "lowering/cpu/emit/emitter.h"

void emit_fill(emitter_t *e, const buffer_t *buffer, MlirValue scalar) {
  nest_t nest = nest_over_vectors(e, buffer->type, buffer->lane_axis);
  buffer_store(e, buffer, &nest.point, emit_splat(e, scalar, nest.point.lanes));
  nest_close(e, &nest);
}

// Each round zips row i with row i + size / 2, which rotates the bits of an element's position
// by one.
static void transpose_square(emitter_t *e, MlirValue *rows, int size) {
  int32_t zip[2][MAX_LANES];
  for (int half = 0; half < 2; ++half)
    for (int lane = 0; lane < size; ++lane)
      zip[half][lane] = (half * size / 2) + (lane / 2) + (lane % 2 * size);

  for (int round = 1; round < size; round *= 2) {
    MlirValue zipped[MAX_LANES];
    for (int i = 0; i < size; ++i)
      zipped[i] = llvm_shuffle(e->b, rows[i / 2], rows[(i / 2) + (size / 2)], size, zip[i % 2]);
    for (int i = 0; i < size; ++i) rows[i] = zipped[i];
  }
}

static void copy_transposed(emitter_t *e, const buffer_t *from, const buffer_t *to) {
  span_t along = span_of(e, to->type, from->lane_axis);
  span_t across = span_of(e, to->type, to->lane_axis);
  int size =
      (int)min64(cpu_lanes_for(&e->machine, along.count), cpu_lanes_for(&e->machine, across.count));
  nest_t nest = nest_with(from->lane_axis, size);
  nest_open_tile(e, &nest, to->type, (1U << from->lane_axis) | (1U << to->lane_axis));
  nest_open(e, &nest, to->lane_axis, across, size);
  nest_open(e, &nest, from->lane_axis, along, size);

  MlirValue rows[MAX_LANES];
  for (int i = 0; i < size; ++i) {
    point_t row = point_moved(nest.point, to->lane_axis, i);
    rows[i] = buffer_load(e, from, &row);
  }
  transpose_square(e, rows, size);
  for (int i = 0; i < size; ++i) {
    point_t column = point_moved(nest.point, from->lane_axis, i);
    column.lane_axis = to->lane_axis;
    buffer_store(e, to, &column, rows[i]);
  }
  nest_close(e, &nest);
}

void emit_copy(emitter_t *e, const buffer_t *from, const buffer_t *to) {
  if (from == to) return;
  if (from->lane_axis != to->lane_axis) {
    copy_transposed(e, from, to);
    return;
  }
  nest_t nest = nest_over_vectors(e, to->type, to->lane_axis);
  buffer_store(e, to, &nest.point, buffer_load(e, from, &nest.point));
  nest_close(e, &nest);
}

static void compute_in_pairs(emitter_t *e, MlirValue tile, const buffer_t *buffer) {
  int lanes = cpu_lanes_for(&e->machine, span_of(e, buffer->type, buffer->lane_axis).count);
  nest_t nest = nest_with(buffer->lane_axis, lanes);
  nest_open(e, &nest, buffer->pair_axis, span_of(e, buffer->type, buffer->pair_axis), 2);
  nest_open_tile(e, &nest, buffer->type, 1U << buffer->pair_axis);
  point_t odd = point_moved(nest.point, buffer->pair_axis, 1);
  MlirValue low = ir_resize_unsigned(e->b, emit_value(e, tile, &nest.point), 32);
  MlirValue high = ir_resize_unsigned(e->b, emit_value(e, tile, &odd), 32);
  buffer_store(e, buffer, &nest.point,
               ir_or(e->b, low, ir_binary_int(e->b, "arith.shli", high, 16)));
  nest_close(e, &nest);
}

void emit_into(emitter_t *e, MlirValue tile, const buffer_t *buffer) {
  if (buffer->pair_axis != NO_AXIS) {
    compute_in_pairs(e, tile, buffer);
  } else if (buffer_of(e, tile)) {
    emit_copy(e, buffer_of(e, tile), buffer);
  } else {
    nest_t nest = nest_over_vectors(e, buffer->type, buffer->lane_axis);
    buffer_store(e, buffer, &nest.point, emit_value(e, tile, &nest.point));
    nest_close(e, &nest);
  }
}
