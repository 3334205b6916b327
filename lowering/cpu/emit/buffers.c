// How elements lie in registers and in memory, and how tiles lie in scratch buffers.
#include "lowering/analysis/access.h"
#include "lowering/cpu/emit/emitter.h"
#include "lowering/numerics/narrow_floats.h"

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

MlirValue scratch_of(emitter_t *e, MlirOperation op) {
  return llvm_offset(e->b, e->scratch, ir_int_attr(op, CPU_SCRATCH_OFFSET, 0));
}

static buffer_t *new_place(emitter_t *e, MlirOperation op) {
  MlirValue place = ir_result(op, 0);
  buffer_t *buffer = MAP_RECORD(&e->buffers, place.ptr, buffer_t);
  *buffer = (buffer_t){.type = ir_type(place),
                       .lane_axis = storage_lane_axis(place),
                       .packed_axis = storage_packed_axis(place)};
  return buffer;
}

void emit_buffer(emitter_t *e, MlirOperation op) {
  buffer_t *buffer = new_place(e, op);
  for (int axis = 0; axis < ir_rank(buffer->type); ++axis)
    buffer->strides[axis].constant = ir_array_at(ir_attr(op, "strides"), axis);
  for (int axis = 0; axis < ir_operand_count(op); ++axis)
    buffer->ends[axis] = scalar_of(e, ir_operand(op, axis));
  buffer->base = scratch_of(e, op);
  // It holds just the current panel, but is indexed like the whole tile.
  int axis = (int)ir_int_attr(op, "panel_axis", NO_AXIS);
  if (axis != NO_AXIS)
    buffer->base = llvm_advance(e->b, buffer->base,
                                ir_mul_int(e->b, e->panel.start, -buffer->strides[axis].constant));
}

static index_t index_of(MlirValue value) {
  int64_t constant = 0;
  return ir_match_int(value, &constant) ? (index_t){.constant = constant} : (index_t){value};
}

// A view that is all in one place needs no choice at each load.
static void choose_place_once(emitter_t *e, buffer_t *view) {
  view->base = ir_select(e->b, view->fits, view->base, view->edge->base);
  for (int axis = 0; axis < ir_rank(view->type); ++axis) {
    if (axis == view->lane_axis || ir_size(view->type, axis) == 1) continue;
    view->strides[axis] = (index_t){ir_select(e->b, view->fits, index_value(e, view->strides[axis]),
                                              index_value(e, view->edge->strides[axis]))};
  }
  view->edge = NULL;
}

void emit_view(emitter_t *e, MlirOperation op) {
  buffer_t *buffer = new_place(e, op);
  access_t a = access_of(ir_producer(ir_operand(op, 0)));
  buffer->base = llvm_pointer_from(e->b, scalar_of(e, a.origin));
  bool is_whole = true;
  for (int axis = 0; axis < a.rank; ++axis) {
    buffer->strides[axis] =
        index_of(ir_mul_int(e->b, scalar_of(e, a.strides[axis]), ir_element_bytes(a.element)));
    if (!access_checks_upper(&a, axis) || ir_has_attr(op, "whole")) continue;
    buffer->ends[axis] = scalar_of(e, a.upper[axis]);
    is_whole = false;
  }
  buffer->strides[buffer->lane_axis] = (index_t){.constant = ir_element_bytes(a.element)};
  if (ir_operand_count(op) <= VIEW_BUFFER) return;
  buffer->fits = scalar_of(e, ir_operand(op, VIEW_FITS));
  buffer->edge = buffer_of(e, ir_operand(op, VIEW_BUFFER));
  if (is_whole) choose_place_once(e, buffer);
}

void emit_table(emitter_t *e, MlirOperation op) {
  buffer_t *buffer = new_place(e, op);
  int64_t bytes = ir_element_bytes(buffer->type);
  for (int axis = ir_rank(buffer->type) - 1; axis >= 0; --axis) {
    buffer->strides[axis].constant = bytes;
    bytes *= ir_size(buffer->type, axis);
  }
  MlirAttribute elements = ir_attr(op, "value");
  const void *data = mlirDenseElementsAttrGetRawData(elements);
  if (ir_bits(buffer->type) == 1) {
    bool *unpacked = ARENA_NEW(e->b->arena, bool, bytes);
    for (int64_t i = 0; i < bytes; ++i)
      unpacked[i] = mlirDenseElementsAttrGetBoolValue(elements, i);
    data = unpacked;
  }
  buffer->base = llvm_constant_data(e->b, data, (size_t)bytes);
}

static MlirValue strided_address(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  MlirValue address = buffer->base;
  int64_t displacement = 0;
  for (int axis = 0; axis < ir_rank(buffer->type); ++axis) {
    index_t index = point->at[axis];
    index_t stride = buffer->strides[axis];
    displacement += index.constant * stride.constant;
    if (IR_EXISTS(stride.dynamic))
      address = llvm_advance(e->b, address, ir_mul(e->b, index_value(e, index), stride.dynamic));
    else if (IR_EXISTS(index.dynamic))
      address = llvm_advance(e->b, address, ir_mul_int(e->b, index.dynamic, stride.constant));
  }
  return llvm_offset(e->b, address, displacement);
}

// Where the row with `point` starts, for that point: in global memory, or in the edge buffer.
static MlirValue view_row(emitter_t *e, const buffer_t *view, point_t point, bool in_segment) {
  ir_builder_t *b = e->b;
  int lane_axis = view->lane_axis;
  MlirValue is_real = view->fits;
  for (int axis = 0; axis < ir_rank(view->type); ++axis)
    if (axis != lane_axis && IR_EXISTS(view->ends[axis]))
      is_real =
          ir_and(b, is_real, ir_cmpi(b, IR_SLT, index_value(e, point.at[axis]), view->ends[axis]));
  index_t index = point.at[lane_axis];
  if (IR_EXISTS(view->ends[lane_axis])) {
    MlirValue end = ir_select(b, is_real, view->ends[lane_axis], ir_i64(b, 0));
    end = ir_binary_int(b, OP_MAXSI, end, 0);
    is_real = in_segment ? segment_is_before(e, end)
                         : ir_cmpi(b, IR_SLE, index_value(e, (index_t){index.dynamic}),
                                   ir_add_int(b, end, -point.lanes - index.constant));
  }
  point.at[lane_axis] = (index_t){0};
  return ir_select(b, is_real, strided_address(e, view, &point),
                   strided_address(e, view->edge, &point));
}

// Choosing between two addresses costs only scalar instructions, and no second copy of the loop.
static MlirValue view_address(emitter_t *e, const buffer_t *view, const point_t *point) {
  ir_builder_t inside = *e->b;
  bool in_segment = segment_covers(e, view, point);
  if (in_segment) *e->b = ir_builder_before(inside.arena, e->segment);
  buffer_t row = {view_row(e, view, *point, in_segment), view->type};
  *e->b = inside;
  row.strides[view->lane_axis] = view->strides[view->lane_axis];
  return strided_address(e, &row, point);
}

MlirValue buffer_address(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  if (buffer->edge) return view_address(e, buffer, point);
  MlirValue address = strided_address(e, buffer, point);
  if (!buffer->links) return address;
  return llvm_advance(e->b, address,
                      chunks_entry(e, buffer->links, buffer->type, buffer->lane_axis, point));
}

// Loads the 32 bits that the element shares with its neighbours, and shifts it out.
static MlirValue load_packed(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  int bits = ir_bits(buffer->type);
  MlirValue index = index_value(e, point->at[buffer->packed_axis]);
  MlirValue part = ir_binary_int(e->b, OP_ANDI, index, (32 / bits) - 1);
  point_t first = *point;
  first.at[buffer->packed_axis] = (index_t){ir_sub(e->b, index, part)};
  MlirValue packed =
      memory_load(e, buffer_address(e, buffer, &first), ir_int_type(e->b, 32), point->lanes);
  MlirValue shift = ir_resize_unsigned(e->b, ir_mul_int(e->b, part, bits), 32);
  MlirValue shifted = ir_binary(e->b, OP_SHRUI, packed, emit_splat(e, shift, point->lanes));
  return ir_resize_unsigned(e->b, shifted, bits);
}

static MlirValue load_lane_by_lane(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  MlirValue vector = ir_zero(e->b, register_type(e, buffer->type, point->lanes));
  for (int lane = 0; lane < point->lanes; ++lane) {
    point_t element = point_moved(*point, point->lane_axis, lane * (point->lane_gap + 1));
    element.lanes = 1;
    vector = llvm_with_lane(e->b, vector, ir_i32(e->b, lane), buffer_load(e, buffer, &element));
  }
  return vector;
}

MlirValue buffer_load(emitter_t *e, const buffer_t *buffer, const point_t *point) {
  if (point->lanes > 1 && (point->lane_axis != buffer->lane_axis || point->lane_gap))
    return load_lane_by_lane(e, buffer, point);
  if (buffer->packed_axis != NO_AXIS) return load_packed(e, buffer, point);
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
