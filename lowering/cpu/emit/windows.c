// tile.read and tile.write: each row of the window is one run.
#include "lowering/analysis/access.h"
#include "lowering/cpu/emit/emitter.h"

typedef struct {
  access_t access;
  int lane_axis;
  MlirValue enabled;
  MlirValue from[ACCESS_MAX_RANK], to[ACCESS_MAX_RANK];  // Inside the block, and in order.
} window_t;

static window_t window_of(emitter_t *e, MlirOperation op) {
  window_t w = {.access = access_of(op)};
  const access_t *a = &w.access;
  w.lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, a->rank - 1);
  w.enabled = scalar_of(e, a->enabled);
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
  MlirValue whole = w->enabled;
  for (int axis = 0; axis < w->access.rank; ++axis) {
    MlirValue count = ir_sub(e->b, w->to[axis], w->from[axis]);
    whole = ir_and(e->b, whole, ir_cmpi_int(e->b, IR_EQ, count, w->access.shape[axis]));
  }
  return whole;
}

// `run` says what to move; its place is filled in here.
static void sweep(emitter_t *e, const window_t *w, run_t run, int lanes) {
  const access_t *a = &w->access;
  MlirOperation guard = ir_if_begin(e->b, w->enabled);
  run.element = a->element;
  run.origin = llvm_pointer_from(e->b, scalar_of(e, a->origin));
  run.stride = scalar_of(e, a->strides[w->lane_axis]);
  run.from = w->from[w->lane_axis];
  run.to = w->to[w->lane_axis];
  nest_t nest = nest_with(w->lane_axis, lanes);
  for (int axis = 0; axis < a->rank; ++axis) {
    if (axis == w->lane_axis ||
        (a->shape[axis] == 1 && !access_checks_lower(a, axis) && !access_checks_upper(a, axis)))
      continue;
    MlirValue stride =
        ir_mul_int(e->b, scalar_of(e, a->strides[axis]), ir_element_bytes(a->element));
    nest_open_between(e, &nest, axis, w->from[axis], w->to[axis], 1);
    run.origin = llvm_advance(e->b, run.origin, ir_mul(e->b, nest.point.at[axis].dynamic, stride));
  }
  emit_run(e, &run, nest.point);
  nest_close(e, &nest);
  ir_if_end(e->b, guard, IR_NONE);
}

// Fills `buffer` with the padding, except for the part of each real row before `edge`.
static void pad(emitter_t *e, const window_t *w, const buffer_t *buffer, MlirValue edge) {
  ir_builder_t *b = e->b;
  MlirValue padding = emit_float_conversion(e, scalar_of(e, w->access.padding), w->access.element,
                                            ir_element(buffer->type), false);
  span_t row = span_of(e, buffer->type, w->lane_axis);
  int lanes = cpu_lanes_for(&e->machine, row.count);
  MlirValue start = ir_binary_int(b, OP_ANDI, edge, -lanes);
  nest_t nest = nest_with(w->lane_axis, lanes);
  nest_open_tile(e, &nest, buffer->type, 1U << w->lane_axis);
  for (int axis = 0; axis < w->access.rank; ++axis) {
    if (axis == w->lane_axis || !access_checks_upper(&w->access, axis)) continue;
    MlirValue is_real = ir_cmpi(b, IR_SLT, index_value(e, nest.point.at[axis]), w->to[axis]);
    start = ir_select(b, is_real, start, ir_i64(b, 0));
  }
  nest_open_between(e, &nest, w->lane_axis, start, span_end(e, row), lanes);
  buffer_store(e, buffer, &nest.point, emit_splat(e, padding, lanes));
  nest_close(e, &nest);
}

void emit_read(emitter_t *e, MlirOperation read, const buffer_t *buffer, MlirValue is_viewed) {
  ir_builder_t *b = e->b;
  window_t w = window_of(e, read);
  int64_t size = w.access.shape[w.lane_axis];
  int lanes = cpu_lanes_for(&e->machine, size);
  MlirValue is_cut = ir_not(b, is_whole_block(e, &w));
  MlirValue edge = ir_i64(b, 0);
  if (IR_EXISTS(is_viewed)) {
    // The view takes from the buffer only the vectors that reach past the end of a row.
    MlirValue end = w.to[w.lane_axis];
    int64_t widest = cpu_widest_load(&e->machine);
    MlirValue last_vector = ir_binary_int(b, OP_MAXSI, ir_add_int(b, end, -widest), 0);
    edge = ir_select(b, is_viewed, ir_select(b, ir_cmpi_int(b, IR_EQ, end, size), end, last_vector),
                     edge);
    w.from[w.lane_axis] = ir_binary(b, OP_MAXSI, w.from[w.lane_axis], edge);
    w.enabled = ir_and(b, w.enabled, ir_cmpi_int(b, IR_SLT, edge, size));
  }
  if (!access_is_in_bounds(&w.access)) {
    MlirOperation branch = ir_if_begin(b, is_cut);
    pad(e, &w, buffer, edge);
    ir_if_end(b, branch, IR_NONE);
  }
  sweep(e, &w, (run_t){.move = run_move_in, .buffer = buffer}, lanes);
}

void emit_write(emitter_t *e, MlirOperation op) {
  window_t w = window_of(e, op);
  run_t run = {.move = run_move_out, .value = w.access.value};
  run.stays_aligned = ir_has_attr(op, CPU_ALIGNED);
  if (IR_EXISTS(w.access.combine)) run.combine = ir_string_attr(op, "combine");
  sweep(e, &w, run, cpu_lanes_for(&e->machine, w.access.shape[w.lane_axis]));
}
