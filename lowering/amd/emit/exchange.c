// Ops that pass elements between threads, through their buffer in LDS.
#include "lowering/amd/emit/thread.h"
#include "lowering/amd/layout/shared.h"

// A view says where the elements of one value lie in a buffer.

typedef struct {
  MlirValue value;
  MlirValue buffer;
  amd_swizzle_t swizzle;
  int64_t first;  // The offset of element 0.
} view_t;

// A part of a row-major tensor of `shape`.
static view_t view_row_major(amd_thread_t *t, MlirOperation op, MlirValue value, ir_shape_t shape,
                             const amd_point_t *corner) {
  view_t view = {value, amd_buffer_of(t, op)};
  int64_t stride = 1;
  for (int axis = shape.rank - 1; axis >= 0; stride *= shape.size[axis--]) {
    for (int bit = 0; INT64_C(1) << bit < shape.size[axis]; ++bit)
      view.swizzle.steps[axis][bit] = (int32_t)(stride << bit);
    if (corner) view.first += corner->at[axis] * stride;
  }
  return view;
}

static view_t view_whole(amd_thread_t *t, MlirOperation op, MlirValue value) {
  return view_row_major(t, op, value, ir_shape(ir_type(value)), NULL);
}

// One thread's part of every offset in a view, in bytes.
typedef struct {
  amd_layout_t layout;
  int64_t element_bytes;
  MlirValue flips, steps;
  int64_t varying;  // The bits that `flips` may have.
} cursor_t;

static cursor_t cursor_in(amd_thread_t *t, const view_t *view, MlirType element) {
  int64_t bytes = ir_element_bytes(element);
  cursor_t cursor = {amd_layout_of(view->value), bytes};
  int64_t flips[AMD_MAX_THREAD_BITS] = {0};
  int64_t steps[AMD_MAX_THREAD_BITS] = {0};
  for (int i = 0; i < cursor.layout.thread_bits; ++i) {
    amd_bit_t bit = cursor.layout.of[i];
    if (bit.axis < 0) continue;
    flips[i] = bytes * view->swizzle.flips[bit.axis][bit.bit];
    steps[i] = bytes * view->swizzle.steps[bit.axis][bit.bit];
    cursor.varying |= flips[i];
  }
  cursor.flips = amd_mix_id(t, flips);
  cursor.steps = amd_weigh_id(t, steps);
  return cursor;
}

// As much as possible of a register's part is added as a constant, which the instruction holds.
// Phantoms get the thread's part of thread 0, so that they read a real element.
static MlirValue address_of(amd_thread_t *t, const view_t *view, const cursor_t *cursor,
                            const amd_point_t *point) {
  ir_builder_t *b = t->b;
  int64_t flips = 0;
  int64_t steps = view->first;
  for (int axis = 0; axis < cursor->layout.shape.rank; ++axis) {
    for (int bit = 0; point->at[axis] >> bit; ++bit) {
      if (!((point->at[axis] >> bit) & 1)) continue;
      flips ^= view->swizzle.flips[axis][bit];
      steps += view->swizzle.steps[axis][bit];
    }
  }
  flips *= cursor->element_bytes;
  steps *= cursor->element_bytes;
  int64_t overlap = flips & cursor->varying;
  MlirValue own = overlap ? ir_binary_int(b, OP_XORI, cursor->flips, overlap) : cursor->flips;
  own = ir_select(b, amd_is_real(t, &cursor->layout, point), ir_add(b, own, cursor->steps),
                  ir_i32(b, overlap));
  MlirValue pointer = amd_advance(t, view->buffer, own, ir_int_type(b, 8));
  return amd_advance(t, pointer, ir_i32(b, steps + flips - overlap), ir_int_type(b, 8));
}

static void write_view(amd_thread_t *t, const view_t *view) {
  cursor_t cursor = cursor_in(t, view, amd_register_type(t, ir_type(view->value)));
  const amd_vector_t *vector = &view->swizzle.vector;
  ir_values_t registers = amd_get(t, view->value);
  int members[AMD_MAX_VECTOR];
  MlirOperation owner = amd_if(t, amd_has_first_copy(t, &cursor.layout));
  for (int i = 0; i < registers.count; ++i) {
    if (!amd_vector_from(&cursor.layout, vector, i, members)) continue;
    amd_point_t point = amd_register_point(&cursor.layout, i);
    MlirOperation real = amd_if(t, amd_is_real(t, &cursor.layout, &point));
    MlirValue pointer = address_of(t, view, &cursor, &point);
    amd_store(t, pointer, amd_pack(t, registers, members, 1 << vector->bits));
    amd_end_if(t, real, IR_NO_VALUE, IR_NO_VALUE);
  }
  amd_end_if(t, owner, IR_NO_VALUE, IR_NO_VALUE);
}

static void read_view(amd_thread_t *t, const view_t *view, MlirType element) {
  cursor_t cursor = cursor_in(t, view, element);
  const amd_vector_t *vector = &view->swizzle.vector;
  MlirType type = vector->bits ? ir_vector_type(1 << vector->bits, element) : element;
  ir_values_t registers = amd_define(t, view->value);
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < registers.count; ++i) {
    if (!amd_vector_from(&cursor.layout, vector, i, members)) continue;
    amd_point_t point = amd_register_point(&cursor.layout, i);
    amd_unpack(t, amd_load(t, address_of(t, view, &cursor, &point), type), registers, members);
    ++t->lds_reads;
  }
}

static void hand_over(amd_thread_t *t, const view_t *view) {
  amd_barrier(t);
  read_view(t, view, amd_register_type(t, ir_type(view->value)));
}

static view_t view_swizzled(amd_thread_t *t, MlirOperation relayout, MlirValue value) {
  view_t view = {value, amd_buffer_of(t, relayout)};
  amd_layout_t writer = amd_layout_of(ir_operand(relayout, 0));
  amd_layout_t reader = amd_layout_of(ir_result(relayout, 0));
  amd_choose_swizzle(t->config.chip, &writer, &reader, ir_element_bytes(ir_type(value)),
                     &view.swizzle);
  return view;
}

void amd_begin_relayout(amd_thread_t *t, MlirOperation op) {
  view_t view = view_swizzled(t, op, ir_operand(op, 0));
  // Done early, the write would wait for its load, and the barrier would keep earlier reads alive.
  amd_issue_now(t);
  write_view(t, &view);
  amd_barrier(t);
}

void amd_end_relayout(amd_thread_t *t, MlirOperation op) {
  view_t view = view_swizzled(t, op, ir_result(op, 0));
  read_view(t, &view, amd_register_type(t, ir_type(view.value)));
}

void amd_emit_exchange(amd_thread_t *t, MlirOperation op) {
  MlirValue source = ir_operand(op, 0);
  MlirValue result = ir_result(op, 0);
  ir_shape_t shape = ir_shape(ir_type(ir_is(op, OP_TD_CONCAT) ? result : source));
  amd_point_t corner = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    int axis = (int)ir_int_attr(op, "axis", 0);
    corner.at[axis] = i ? ir_size(ir_type(source), axis) : 0;
    view_t part = view_row_major(t, op, ir_operand(op, i), shape, &corner);
    write_view(t, &part);
  }
  view_t view = view_whole(t, op, result);
  if (ir_is(op, OP_TD_SLICE)) {
    for (int axis = 0; axis < shape.rank; ++axis)
      corner.at[axis] = ir_array_at(ir_attr(op, "offsets"), axis);
    view = view_row_major(t, op, result, shape, &corner);
  }
  hand_over(t, &view);
}

void amd_share_first_copy(amd_thread_t *t, MlirOperation op, MlirValue value) {
  view_t view = view_whole(t, op, value);
  write_view(t, &view);
  hand_over(t, &view);
  if (ir_rank(ir_type(value)) == 0)
    amd_put(t, value, IR_VALUES(amd_uniform(t, amd_scalar(t, value))));
}

void amd_emit_take(amd_thread_t *t, MlirOperation op) {
  ir_builder_t *b = t->b;
  view_t view = view_whole(t, op, ir_operand(op, 0));
  write_view(t, &view);
  amd_barrier(t);

  ir_shape_t source = ir_shape(ir_type(view.value));
  MlirType element = amd_register_type(t, ir_type(view.value));
  amd_layout_t layout = amd_layout_of(ir_result(op, 0));
  ir_values_t registers = amd_define(t, ir_result(op, 0));
  for (int i = 0; i < registers.count; ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    MlirValue flat = ir_i32(b, 0);
    for (int axis = 0; axis < source.rank; ++axis) {
      MlirValue at = axis == ir_int_attr(op, "axis", 0)
                         ? ir_resize_unsigned(b, amd_get(t, ir_operand(op, 1)).at[i], 32)
                         : amd_coordinate(t, &layout, &point, axis);
      // Neither a phantom nor a bad index may leave the buffer.
      at = ir_binary_int(b, OP_MINUI, at, source.size[axis] - 1);
      flat = ir_add(b, ir_mul_int(b, flat, source.size[axis]), at);
    }
    registers.at[i] = amd_load(t, amd_advance(t, view.buffer, flat, element), element);
  }
}

void amd_emit_histogram(amd_thread_t *t, MlirOperation op) {
  ir_builder_t *b = t->b;
  MlirType i32 = ir_int_type(b, 32);
  view_t view = view_whole(t, op, ir_result(op, 0));
  int64_t bins = ir_element_count(ir_type(view.value));
  MlirValue end = ir_i32(b, bins);
  ir_loop_t clear = ir_for_begin(b, t->id, end, ir_i32(b, 1 << t->config.thread_bits), IR_NONE);
  amd_store(t, amd_advance(t, view.buffer, clear.index, i32), ir_i32(b, 0));
  ir_for_end(b, clear, IR_NONE);
  amd_barrier(t);

  amd_layout_t layout = amd_layout_of(ir_operand(op, 0));
  ir_values_t samples = amd_get(t, ir_operand(op, 0));
  for (int i = 0; i < samples.count; ++i) {
    amd_point_t point = amd_register_point(&layout, i);
    MlirValue bin = ir_resize_signed(b, samples.at[i], 64);
    MlirValue counts = ir_and(b, amd_has_first_copy(t, &layout), amd_is_real(t, &layout, &point));
    if (ir_operand_count(op) > 1) counts = ir_and(b, counts, amd_get(t, ir_operand(op, 1)).at[i]);
    MlirOperation branch = amd_if(t, ir_and(b, counts, ir_cmpi_int(b, IR_ULT, bin, bins)));
    MlirValue pointer = amd_advance(t, view.buffer, ir_resize_signed(b, bin, 32), i32);
    amd_atomic(t, "add", "relaxed", "workgroup", pointer, ir_i32(b, 1));
    amd_end_if(t, branch, IR_NO_VALUE, IR_NO_VALUE);
  }
  amd_barrier(t);
  read_view(t, &view, i32);
  ir_values_t totals = amd_get(t, view.value);
  for (int i = 0; i < totals.count; ++i)
    totals.at[i] = ir_resize_unsigned(b, totals.at[i], ir_bits(ir_type(view.value)));
}
