// How elements lie in registers and in memory, and how tiles lie in scratch buffers.
#include <string.h>

#include "lowering/common/narrow_floats.h"
#include "lowering/cpu/emit/emitter.h"

enum { ALIASING_STRIDE = 256 };

MlirType register_type(const emitter_t *e, MlirType type, int lanes) {
  MlirType element = ir_element(type);
  if (ir_is_ptr(element) || narrow_is(element)) element = ir_int_type(e->b, ir_bits(element));
  return lanes > 1 ? ir_vector_type(lanes, element) : element;
}

MlirValue memory_load(emitter_t *e, MlirValue pointer, MlirType type, int lanes) {
  if (ir_bits(type) > 1) return llvm_load(e->b, pointer, register_type(e, type, lanes));
  return ir_cmpi_int(e->b, IR_NE, memory_load(e, pointer, ir_int_type(e->b, 8), lanes), 0);
}

void memory_store(emitter_t *e, MlirValue pointer, MlirValue value) {
  llvm_store(e->b, pointer,
             ir_bits(ir_type(value)) > 1 ? value : ir_resize_unsigned(e->b, value, 8));
}

MlirValue scratch_new(emitter_t *e, int64_t bytes) {
  return IR_CREATE_VALUE(e->b, "tile.alloc", IR_NONE, IR_TYPES(llvm_pointer_type(e->b)),
                         IR_ATTRS({"bytes", ir_i64_attr(e->b, bytes)}));
}

static int pair_axis_of(MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (ir_is(op, "tile.panels"))
    return pair_axis_of(ir_operand(ir_terminator(op, 0), ir_position(tile)));
  return (int)ir_int_attr(op, CPU_PAIRS, NO_AXIS);
}

// Sets the strides and returns the size. Rows that would all fall into the same few cache sets
// are spaced out by a line.
static int64_t lay_out(const emitter_t *e, buffer_t *buffer) {
  int64_t lane_bytes =
      (int64_t)ir_element_bytes(buffer->type) * (buffer->pair_axis == NO_AXIS ? 1 : 2);
  buffer->strides[buffer->lane_axis] = lane_bytes;
  int64_t bytes = lane_bytes * span_of(e, buffer->type, buffer->lane_axis).count;
  for (int axis = ir_rank(buffer->type) - 1; axis >= 0; --axis) {
    int64_t count = span_of(e, buffer->type, axis).count;
    if (axis == buffer->lane_axis || count == 1) continue;
    if (bytes % ALIASING_STRIDE == 0 && !buffer->is_constant) bytes += CPU_CACHE_LINE;
    buffer->strides[axis] = axis == buffer->pair_axis ? bytes / 2 : bytes;
    bytes = buffer->strides[axis] * count;
  }
  return bytes;
}

buffer_t *buffer_new(emitter_t *e, MlirValue like) {
  buffer_t *buffer = ARENA_NEW(e->b->arena, buffer_t, 1);
  *buffer = (buffer_t){
      .type = ir_type(like), .lane_axis = cpu_lane_axis(like), .pair_axis = pair_axis_of(like)};
  buffer->base = scratch_new(e, lay_out(e, buffer));
  // It holds just the panel, but is indexed like the whole tile.
  if (e->panel.axis != NO_AXIS)
    buffer->base = llvm_advance(e->b, buffer->base,
                                ir_mul_int(e->b, e->panel.start, -buffer->strides[e->panel.axis]));
  return buffer;
}

buffer_t *buffer_of_constant(emitter_t *e, MlirValue constant) {
  buffer_t *buffer = ARENA_NEW(e->b->arena, buffer_t, 1);
  *buffer = (buffer_t){.type = ir_type(constant),
                       .lane_axis = cpu_default_lane_axis(ir_type(constant)),
                       .pair_axis = NO_AXIS,
                       .is_constant = true};
  int64_t bytes = lay_out(e, buffer);
  MlirAttribute elements = ir_attr(ir_producer(constant), "value");
  const void *data = mlirDenseElementsAttrGetRawData(elements);
  if (ir_bits(buffer->type) == 1) {
    bool *unpacked = ARENA_NEW(e->b->arena, bool, bytes);
    for (int64_t i = 0; i < bytes; ++i)
      unpacked[i] = mlirDenseElementsAttrGetBoolValue(elements, i);
    data = unpacked;
  }
  buffer->base = llvm_constant_data(e->b, data, (size_t)bytes);
  return buffer;
}

bool buffer_suits(const buffer_t *buffer, MlirValue tile) {
  return buffer && !buffer->is_constant && buffer->lane_axis == cpu_lane_axis(tile) &&
         buffer->pair_axis == pair_axis_of(tile);
}

buffer_t *buffer_for_result(emitter_t *e, MlirValue tile) {
  buffer_t *buffer = map_get(&e->destinations, tile.ptr);
  if (!buffer_suits(buffer, tile)) buffer = buffer_new(e, tile);
  map_set(&e->buffers, tile.ptr, buffer);
  return buffer;
}

void give_buffers(emitter_t *e, ir_values_t values) {
  for (int i = 0; i < values.count; ++i)
    if (ir_is_tensor(ir_type(values.at[i]))) buffer_for_result(e, values.at[i]);
}

MlirValue buffer_address(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  MlirValue address = buffer->base;
  int64_t displacement = 0;
  for (int axis = 0; axis < ir_rank(buffer->type); ++axis) {
    index_t index = point->at[axis];
    displacement += index.constant * buffer->strides[axis];
    if (IR_EXISTS(index.dynamic))
      address = llvm_advance(e->b, address, ir_mul_int(e->b, index.dynamic, buffer->strides[axis]));
  }
  return llvm_offset(e->b, address, displacement);
}

static MlirValue load_half_of_pair(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  MlirValue index = index_value(e, point->at[buffer->pair_axis]);
  MlirValue half = ir_binary_int(e->b, "arith.andi", index, 1);
  point_t even = *point;
  even.at[buffer->pair_axis] = (index_t){ir_sub(e->b, index, half)};
  MlirValue pairs =
      memory_load(e, buffer_address(e, buffer, &even), ir_int_type(e->b, 32), point->lanes);
  MlirValue shift = ir_resize_unsigned(e->b, ir_mul_int(e->b, half, 16), 32);
  MlirValue shifted = ir_binary(e->b, "arith.shrui", pairs, emit_splat(e, shift, point->lanes));
  return ir_resize_unsigned(e->b, shifted, 16);
}

static MlirValue load_lane_by_lane(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  MlirValue vector = ir_zero(e->b, register_type(e, buffer->type, point->lanes));
  for (int lane = 0; lane < point->lanes; ++lane) {
    point_t element = point_moved(*point, point->lane_axis, lane);
    element.lanes = 1;
    vector = llvm_with_lane(e->b, vector, ir_i32(e->b, lane), buffer_load(e, buffer, &element));
  }
  return vector;
}

MlirValue buffer_load(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  if (point->lanes > 1 && point->lane_axis != buffer->lane_axis)
    return load_lane_by_lane(e, buffer, point);
  if (buffer->pair_axis != NO_AXIS) return load_half_of_pair(e, buffer, point);
  return memory_load(e, buffer_address(e, buffer, point), buffer->type, point->lanes);
}

void buffer_store(emitter_t *e, const buffer_t *buffer, const point_t *point, MlirValue value) {
  if (point->lanes == 1 || point->lane_axis == buffer->lane_axis) {
    memory_store(e, buffer_address(e, buffer, point), value);
    return;
  }
  for (int lane = 0; lane < point->lanes; ++lane) {
    point_t element = point_moved(*point, point->lane_axis, lane);
    memory_store(e, buffer_address(e, buffer, &element),
                 llvm_lane(e->b, value, ir_i32(e->b, lane)));
  }
}
