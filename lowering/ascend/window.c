#include "lowering/ascend/window.h"

#include <math.h>

static extent_t real_extent(ir_builder_t *b, const access_t *access, int axis) {
  MlirValue first = access_clamp(b, access->lower[axis], access->shape[axis]);
  return (extent_t){first, access_clamp(b, access->upper[axis], access->shape[axis])};
}

void window_cut(ir_builder_t *b, access_t *access, int axis, MlirValue offset, int64_t size) {
  MlirValue skipped = ir_resize_signed(b, offset, 64);
  access->origin = access_advance(b, access->origin, ir_mul(b, skipped, access->strides[axis]));
  // Clamping first keeps far bounds from wrapping.
  extent_t real = real_extent(b, access, axis);
  bool checks_lower = access_checks_lower(access, axis);
  bool checks_upper = access_checks_upper(access, axis);
  access->lower[axis] =
      checks_lower ? ir_resize_signed(b, ir_sub(b, real.first, offset), 64) : ir_i64(b, 0);
  access->upper[axis] =
      checks_upper ? ir_resize_signed(b, ir_sub(b, real.end, offset), 64) : ir_i64(b, size);
  access->shape[axis] = size;
}

void window_grow(ir_builder_t *b, access_t *access, int axis, int64_t size) {
  if (size == access->shape[axis]) return;
  access->upper[axis] = ir_resize_signed(b, real_extent(b, access, axis).end, 64);
  access->shape[axis] = size;
}

void window_swap(access_t *access, int a, int b) {
  access_t old = *access;
  for (int i = 0; i < 2; ++i) {
    int to = i ? a : b;
    int from = i ? b : a;
    access->shape[to] = old.shape[from];
    access->strides[to] = old.strides[from];
    access->lower[to] = old.lower[from];
    access->upper[to] = old.upper[from];
  }
}

int window_matrix_columns(const access_t *access) {
  for (int axis = access->rank - 1; axis >= 0 && axis >= access->rank - 2; --axis)
    if (ir_equals_int(access->strides[axis], 1)) return axis;
  return -1;
}

static bool is_known_zero(MlirValue scalar) {
  double number = 1;
  return ir_equals_int(scalar, 0) ||
         (ir_match_float(scalar, &number) && number == 0 && !signbit(number));
}

bool window_pads_with_zero(const access_t *access) {
  return access_is_in_bounds(access) || is_known_zero(access->padding);
}

MlirValue window_is_zero(ir_builder_t *b, MlirValue padding) {
  if (IR_EXISTS(ir_constant_of(padding))) return ir_bool(b, is_known_zero(padding));
  // A host descriptor's padding is chosen by a flag. A launch can test that, but not a float's
  // bits.
  MlirOperation choice = ir_producer_if(padding, OP_SELECT);
  if (IR_EXISTS(choice) && IR_EXISTS(ir_constant_of(ir_operand(choice, 1))))
    return ir_select(b, ir_operand(choice, 0), window_is_zero(b, ir_operand(choice, 1)),
                     window_is_zero(b, ir_operand(choice, 2)));
  return ir_cmpi_int(b, IR_EQ, ir_as_int(b, padding), 0);
}

MlirValue window_at_most(ir_builder_t *b, MlirValue x, MlirValue y) {
  int64_t left = 0;
  int64_t right = 0;
  if (ir_match_int(x, &left) && ir_match_int(y, &right)) return ir_bool(b, left <= right);
  return ir_cmpi(b, IR_SLE, x, y);
}

window_t window_of(ir_builder_t *b, const access_t *access, int rows, int columns,
                   int64_t max_stride) {
  MlirValue zero = ir_i32(b, 0);
  window_t window = {.origin = access->origin,
                     .stride = ir_i64(b, access->shape[columns]),
                     .rows = {zero, ir_i32(b, 1)},
                     .is_whole = access->enabled,
                     .has_any = access->enabled,
                     .is_regular = ir_bool(b, true)};
  for (int axis = 0; axis < access->rank; ++axis) {
    extent_t real = real_extent(b, access, axis);
    if (axis == rows) window.rows = real;
    if (axis == columns) window.columns = real;
    window.is_whole = ir_and(b, window.is_whole, window_at_most(b, real.first, zero));
    window.is_whole =
        ir_and(b, window.is_whole, window_at_most(b, ir_i32(b, access->shape[axis]), real.end));
    window.has_any =
        ir_and(b, window.has_any, window_at_most(b, ir_add_int(b, real.first, 1), real.end));
  }
  if (rows < 0 || access->shape[rows] == 1) return window;
  window.stride = access->strides[rows];
  MlirValue apart = window_at_most(b, ir_resize_signed(b, window.columns.end, 64), window.stride);
  window.is_regular = ir_and(b, apart, window_at_most(b, window.stride, ir_i64(b, max_stride)));
  return window;
}
