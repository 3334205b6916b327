// cpu.store and cpu.copy: loops that fill a buffer, from an expression or from a place.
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

// Into a packed buffer, it transposes the 32 bits that neighbouring terms share.
static void copy_transposed(emitter_t *e, const buffer_t *from, const buffer_t *to) {
  bool packs = to->packed_axis != NO_AXIS;
  int64_t terms = packs ? PACKED_BYTES / ir_element_bytes(to->type) : 1;
  span_t along = span_of(e, to->type, from->lane_axis);
  span_t across = span_of(e, to->type, to->lane_axis);
  int size = (int)min64(cpu_lanes_for(&e->machine, along.count / terms),
                        cpu_lanes_for(&e->machine, across.count));
  nest_t nest = nest_with(from->lane_axis, size);
  nest_open_tile(e, &nest, to->type, (1U << from->lane_axis) | (1U << to->lane_axis));
  nest_open(e, &nest, to->lane_axis, across, size);
  nest_open(e, &nest, from->lane_axis, along, size * terms);

  MlirValue rows[MAX_LANES];
  for (int i = 0; i < size; ++i) {
    point_t row = point_moved(nest.point, to->lane_axis, i);
    rows[i] = packs ? memory_load(e, buffer_address(e, from, &row), ir_int_type(e->b, 32), size)
                    : buffer_load(e, from, &row);
  }
  transpose_square(e, rows, size);
  for (int i = 0; i < size; ++i) {
    point_t column = point_moved(nest.point, from->lane_axis, i * terms);
    column.lane_axis = to->lane_axis;
    buffer_store(e, to, &column, rows[i]);
  }
  nest_close(e, &nest);
}

static void store_vectors(emitter_t *e, MlirValue source, const buffer_t *buffer) {
  nest_t nest = nest_over_vectors(e, buffer->type, buffer->lane_axis);
  buffer_store(e, buffer, &nest.point, emit_value(e, source, &nest.point));
  nest_close(e, &nest);
}

void emit_copy(emitter_t *e, MlirOperation op) {
  MlirValue source = ir_operand(op, STORE_SOURCE);
  const buffer_t *from = buffer_of(e, source);
  const buffer_t *to = buffer_of(e, ir_operand(op, STORE_BUFFER));
  MlirValue is_viewed = ir_operand(op, COPY_IS_VIEWED);
  e->filling = to;
  if (!from)
    emit_read(e, ir_producer(source), to,
              IR_EXISTS(is_viewed) ? scalar_of(e, is_viewed) : is_viewed);
  else if (from->lane_axis != to->lane_axis)
    copy_transposed(e, from, to);
  else
    store_vectors(e, source, to);
}

static void store_packed(emitter_t *e, MlirValue source, const buffer_t *buffer) {
  int bits = ir_bits(buffer->type);
  int axis = buffer->packed_axis;
  int lanes = cpu_lanes_for(&e->machine, span_of(e, buffer->type, buffer->lane_axis).count);
  nest_t nest = nest_with(buffer->lane_axis, lanes);
  nest_open(e, &nest, axis, span_of(e, buffer->type, axis), 32 / bits);
  nest_open_tile(e, &nest, buffer->type, 1U << axis);
  MlirValue packed = ir_resize_unsigned(e->b, emit_value(e, source, &nest.point), 32);
  for (int64_t part = 1; part < 32 / bits; ++part) {
    point_t neighbour = point_moved(nest.point, axis, part);
    MlirValue x = ir_resize_unsigned(e->b, emit_value(e, source, &neighbour), 32);
    packed = ir_or(e->b, packed, ir_binary_int(e->b, OP_SHLI, x, part * bits));
  }
  buffer_store(e, buffer, &nest.point, packed);
  nest_close(e, &nest);
}

void emit_store(emitter_t *e, MlirOperation op) {
  MlirValue source = ir_operand(op, STORE_SOURCE);
  const buffer_t *buffer = buffer_of(e, ir_operand(op, STORE_BUFFER));
  e->filling = buffer;
  if (buffer->packed_axis != NO_AXIS)
    store_packed(e, source, buffer);
  else if (!storage_is_outcome(source))  // Its statement has put an outcome there already.
    store_vectors(e, source, buffer);
}
