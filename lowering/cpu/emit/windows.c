// tile.read and tile.write: loops over just the real elements of a block, so that no other
// address is ever touched.
#include "lowering/analysis/access.h"
#include "lowering/cpu/emit/emitter.h"

typedef struct window window_t;
struct window {
  access_t access;
  int lane_axis;
  MlirValue from[ACCESS_MAX_RANK], to[ACCESS_MAX_RANK];  // Inside the block, and in order.
  const buffer_t *buffer;                                // Of a read.
  const char *combine;                                   // Of a write; "" for none.
  void (*move)(emitter_t *e, const window_t *window, const point_t *point, MlirValue address);
};

static window_t window_of(emitter_t *e, MlirOperation op) {
  window_t w = {.access = access_of(op), .combine = ""};
  w.lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, w.access.rank - 1);
  const access_t *a = &w.access;
  for (int axis = 0; axis < a->rank; ++axis) {
    MlirValue zero = ir_i64(e->b, 0);
    MlirValue size = ir_i64(e->b, a->shape[axis]);
    w.from[axis] = access_checks_lower(a, axis)
                       ? ir_clamp(e->b, scalar_of(e, a->lower[axis]), zero, size)
                       : zero;
    w.to[axis] = access_checks_upper(a, axis)
                     ? ir_clamp(e->b, scalar_of(e, a->upper[axis]), w.from[axis], size)
                     : size;
  }
  return w;
}

static MlirValue is_whole_block(emitter_t *e, const window_t *w) {
  MlirValue whole = scalar_of(e, w->access.enabled);
  for (int axis = 0; axis < w->access.rank; ++axis) {
    MlirValue count = ir_sub(e->b, w->to[axis], w->from[axis]);
    whole = ir_and(e->b, whole, ir_cmpi_int(e->b, IR_EQ, count, w->access.shape[axis]));
  }
  return whole;
}

// Moves [from, to) of the row that starts at `row`.
static void sweep_row(emitter_t *e, const window_t *w, point_t point, MlirValue row, MlirValue from,
                      MlirValue to) {
  if (ir_equals_int(ir_sub(e->b, to, from), 0) || IR_SAME(from, to)) return;
  MlirValue stride =
      point.lanes > 1 ? ir_i64(e->b, 1) : scalar_of(e, w->access.strides[w->lane_axis]);
  stride = ir_mul_int(e->b, stride, ir_element_bytes(w->access.element));
  nest_t nest = {.point = point};
  nest_open_between(e, &nest, w->lane_axis, from, to, point.lanes);
  MlirValue offset = ir_mul(e->b, nest.point.at[w->lane_axis].dynamic, stride);
  w->move(e, w, &nest.point, llvm_advance(e->b, row, offset));
  nest_close(e, &nest);
}

// Where whole vectors end: at once, unless the row is contiguous.
static MlirValue end_of_vectors(emitter_t *e, const window_t *w, int lanes) {
  MlirValue from = w->from[w->lane_axis];
  MlirValue stride = scalar_of(e, w->access.strides[w->lane_axis]);
  int64_t known = 0;
  if (lanes == 1 || (ir_match_int(stride, &known) && known != 1)) return from;

  MlirValue count = ir_sub(e->b, w->to[w->lane_axis], from);
  MlirValue whole = ir_match_int(count, &known) ? ir_i64(e->b, known & -lanes)
                                                : ir_binary_int(e->b, OP_ANDI, count, -lanes);
  MlirValue end = ir_add(e->b, from, whole);
  if (ir_equals_int(stride, 1)) return end;
  return ir_select(e->b, ir_cmpi_int(e->b, IR_EQ, stride, 1), end, from);
}

static void sweep(emitter_t *e, const window_t *w) {
  const access_t *a = &w->access;
  int lanes = w->combine[0] ? 1 : cpu_lanes_for(&e->machine, a->shape[w->lane_axis]);
  MlirValue middle = end_of_vectors(e, w, lanes);
  MlirOperation guard = ir_if_begin(e->b, scalar_of(e, a->enabled));

  MlirValue row = llvm_pointer_from(e->b, scalar_of(e, a->origin));
  nest_t nest = nest_with(w->lane_axis, lanes);
  for (int axis = 0; axis < a->rank; ++axis) {
    if (axis == w->lane_axis) continue;
    MlirValue stride =
        ir_mul_int(e->b, scalar_of(e, a->strides[axis]), ir_element_bytes(a->element));
    nest_open_between(e, &nest, axis, w->from[axis], w->to[axis], 1);
    row = llvm_advance(e->b, row, ir_mul(e->b, nest.point.at[axis].dynamic, stride));
  }
  sweep_row(e, w, nest.point, row, w->from[w->lane_axis], middle);
  nest.point.lanes = 1;
  sweep_row(e, w, nest.point, row, middle, w->to[w->lane_axis]);
  nest_close(e, &nest);
  ir_if_end(e->b, guard, IR_NONE);
}

static MlirValue as_stored(emitter_t *e, const window_t *w, MlirValue x) {
  return emit_float_conversion(e, x, w->access.element, ir_element(w->buffer->type), false);
}

static void move_in(emitter_t *e, const window_t *w, const point_t *point, MlirValue address) {
  MlirValue x = memory_load(e, address, w->access.element, point->lanes);
  buffer_store(e, w->buffer, point, as_stored(e, w, x));
}

void emit_read(emitter_t *e, MlirOperation read, const buffer_t *buffer) {
  window_t w = window_of(e, read);
  w.buffer = buffer;
  w.move = move_in;
  if (!access_is_in_bounds(&w.access)) {
    MlirOperation is_cut = ir_if_begin(e->b, ir_not(e->b, is_whole_block(e, &w)));
    emit_fill(e, w.buffer, as_stored(e, &w, scalar_of(e, w.access.padding)));
    ir_if_end(e->b, is_cut, IR_NONE);
  }
  sweep(e, &w);
}

static void move_out(emitter_t *e, const window_t *w, const point_t *point, MlirValue address) {
  MlirValue x = emit_value(e, w->access.value, point);
  if (w->combine[0])
    emit_atomic_update(e, w->combine, w->access.element, address, x);
  else
    memory_store(e, address, x);
}

void emit_write(emitter_t *e, MlirOperation op) {
  window_t w = window_of(e, op);
  w.combine = ir_string_attr(op, "combine");
  w.move = move_out;
  sweep(e, &w);
}
