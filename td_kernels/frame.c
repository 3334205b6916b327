#include "td_kernels/frame.h"

#include <stdio.h>

#include "base/dtype.h"

static int elements_in(int bytes, tensor_form_t form) {
  return bytes / (int)dtype_size((td_dtype_t)form.dtype);
}

static view_t declare_tensor(td_builder_t *b, const char *name, tensor_form_t form) {
  view_t view = {.form = form};
  view.base = td_pointer_param(b, name, form.dtype, form.is_aligned ? ALIGNMENT_BYTES : 1);
  int multiple = form.is_aligned ? elements_in(ALIGNMENT_BYTES, form) : 1;
  for (int axis = 0; axis < form.rank; ++axis) {
    char stride[64];
    (void)snprintf(stride, sizeof stride, "%s_stride_%d", name, axis);
    view.strides[axis] = axis == form.unit_axis
                             ? td_full(b, TD_DTYPE_I64, 1)
                             : td_scalar_param(b, stride, TD_DTYPE_I64, multiple);
  }
  return view;
}

static void declare_sizes(td_builder_t *b, const char *name, view_t *view) {
  for (int axis = 0; axis < view->form.rank; ++axis) {
    char size[64];
    (void)snprintf(size, sizeof size, "%s_size_%d", name, axis);
    view->sizes[axis] = td_scalar_param(b, size, TD_DTYPE_I32, 1);
  }
}

frame_t frame_open(td_builder_t *b, const profile_t *profile, const variant_t *variant,
                   const tiles_t *tiles) {
  frame_t f = {b, profile, variant->constants, *tiles, variant->rules};
  for (int i = 0; i < TENSOR_COUNT; ++i) {
    if (!variant->tensors[i].rank) continue;
    f.tensors[i] = declare_tensor(b, variant_tensor_names[i], variant->tensors[i]);
    if (i >= TENSOR_CAPTURE_0) declare_sizes(b, variant_tensor_names[i], &f.tensors[i]);
  }
  for (scalar_id_t i = 0; i < SCALAR_COUNT; ++i) {
    td_dtype_t dtype = scalar_is_real(i) ? TD_DTYPE_F32 : TD_DTYPE_I32;
    if (variant->has_scalar[i])
      f.scalars[i] = td_scalar_param(b, variant_scalar_names[i], dtype, 1);
  }
  return f;
}

td_value_t frame_dot_operand(const frame_t *f, td_value_t x, tensor_id_t like) {
  td_dtype_t dtype = f->tensors[like].form.dtype;
  return td_cast(x, dtype == TD_DTYPE_F16 && f->profile->lacks_f16_dots ? TD_DTYPE_F32 : dtype);
}

view_t view_from(view_t view, int axis, td_value_t index) {
  if (td_exists(view.base)) view.base = td_add(view.base, td_mul(index, view.strides[axis]));
  return view;
}

td_value_t view_first(view_t view) { return td_gather(view.base); }

static td_value_t describe_vector(view_t view, span_t span) {
  return td_describe(view.base, TD_AXIS(span.size, view.strides[span.axis], span.block));
}

td_value_t view_load_vector(view_t view, span_t span) {
  return td_load(describe_vector(view, span), span.first);
}

void view_store_vector(view_t view, span_t span, td_value_t vector) {
  td_store(describe_vector(view, span), vector, span.first);
}

static td_value_t describe_matrix(view_t view, span_t rows, span_t columns) {
  return td_describe(view.base, TD_AXIS(rows.size, view.strides[rows.axis], rows.block),
                     TD_AXIS(columns.size, view.strides[columns.axis], columns.block));
}

// An NZ matrix is a strided tensor [rows, groups, group], and its tiles are reshapes.
static td_value_t describe_nz(view_t view, span_t rows, span_t columns, int group) {
  td_value_t groups = ceiling_quotient(columns.size, TD_VALUE(group));
  return td_describe(view.base, TD_AXIS(rows.size, view.strides[rows.axis], rows.block),
                     TD_AXIS(groups, view.strides[columns.axis], columns.block / group),
                     TD_AXIS(group, 1, group));
}

td_value_t view_load(view_t view, span_t rows, span_t columns) {
  if (!view.form.is_nz)
    return td_load(describe_matrix(view, rows, columns), rows.first, columns.first);
  int group = elements_in(NZ_GROUP_BYTES, view.form);
  td_value_t descriptor = describe_nz(view, rows, columns, group);
  td_value_t groups = td_load(descriptor, rows.first, td_div(columns.first, group), 0);
  return td_reshape(groups, rows.block, columns.block);
}

void view_store(view_t view, span_t rows, span_t columns, td_value_t tile) {
  if (!view.form.is_nz) {
    td_store(describe_matrix(view, rows, columns), tile, rows.first, columns.first);
    return;
  }
  int group = elements_in(NZ_GROUP_BYTES, view.form);
  td_value_t descriptor = describe_nz(view, rows, columns, group);
  td_value_t groups =
      td_reshape(td_cast(tile, view.form.dtype), rows.block, columns.block / group, group);
  td_store(descriptor, groups, rows.first, td_div(columns.first, group), 0);
}

span_t frame_features(const frame_t *f, constant_id_t size) {
  return (span_t){AXIS_LAST, td_full(f->b, TD_DTYPE_I32, f->constants[size]),
                  td_full(f->b, TD_DTYPE_I32, 0), tile_side(f->constants[size])};
}

void frame_locate_block(const frame_t *f, span_t *rows, span_t *columns) {
  td_value_t program = td_program_id(f->b, 0);
  int height = f->tiles.rows;
  int width = f->tiles.columns;
  td_value_t across = ceiling_quotient(f->scalars[SCALAR_COLUMNS], TD_VALUE(width));
  *rows = (span_t){AXIS_TOKEN, f->scalars[SCALAR_ROWS], td_mul(td_div(program, across), height),
                   height};
  *columns = (span_t){AXIS_LAST, f->scalars[SCALAR_COLUMNS], td_mul(td_rem(program, across), width),
                      width};
}

void frame_split(const frame_t *f, td_value_t split, int step, td_value_t *begin, td_value_t *end) {
  td_value_t steps = ceiling_quotient(td_max(td_sub(*end, *begin), 0), TD_VALUE(step));
  td_value_t share = td_mul(ceiling_quotient(steps, f->scalars[SCALAR_SPLITS]), step);
  *begin = td_add(*begin, td_mul(split, share));
  *end = td_min(*end, td_add(*begin, share));
}
