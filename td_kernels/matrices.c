// The kernels on batches of ROWS x COLUMNS matrices: GEMM, merging and conversion.
//
// Grid: x is a block of the matrix; y and z index the two axes before it.
#include <math.h>

#include "td_kernels/frame.h"
#include "td_kernels/softmax.h"

// This program's matrix: axis `first` of the tensor is indexed by z, and the next by y.
static view_t own_matrix(const frame_t *f, tensor_id_t id, int first) {
  view_t view = view_from(f->tensors[id], first, td_program_id(f->b, 2));
  return view_from(view, first + 1, td_program_id(f->b, 1));
}

static span_t along(span_t span, int axis) {
  span.axis = axis;
  return span;
}

// With split-K, z selects a part of the depth, and an output of its own for the merge kernel.
void kernel_gemm(frame_t *f) {
  span_t rows, columns;
  frame_locate_block(f, &rows, &columns);
  td_value_t begin = td_full(f->b, TD_DTYPE_I32, 0);
  td_value_t end = f->scalars[SCALAR_DEPTH];
  if (td_exists(f->scalars[SCALAR_SPLITS]))
    frame_split(f, td_program_id(f->b, 2), f->tiles.depth, &begin, &end);

  view_t left = own_matrix(f, TENSOR_A, 0);
  view_t right = own_matrix(f, TENSOR_B, 0);
  td_value_t sum = td_full(f->b, TD_DTYPE_F32, 0, rows.block, columns.block);
  TD_FOR(f->b, k, begin, end, f->tiles.depth, &sum) {
    span_t depth = {AXIS_LAST, f->scalars[SCALAR_DEPTH], k, f->tiles.depth};
    td_value_t a = frame_dot_operand(f, view_load(left, rows, depth), TENSOR_A);
    td_value_t b =
        frame_dot_operand(f, view_load(right, along(depth, rows.axis), columns), TENSOR_B);
    sum = td_dot_add(a, b, sum);
  }
  view_store(own_matrix(f, TENSOR_OUT, 0), rows, columns, sum);
}

static view_t own_part(const frame_t *f, tensor_id_t id, td_value_t part) {
  return view_from(own_matrix(f, id, 1), 0, part);
}

static td_value_t load_part(const frame_t *f, td_value_t part, span_t rows, span_t columns) {
  return view_load(own_part(f, TENSOR_PARTS, part), along(rows, rows.axis + 1),
                   along(columns, columns.axis + 1));
}

static td_value_t add_parts(const frame_t *f, span_t rows, span_t columns) {
  td_value_t sum = td_full(f->b, TD_DTYPE_F32, 0, rows.block, columns.block);
  TD_FOR(f->b, part, 0, f->scalars[SCALAR_SPLITS], 1, &sum) {
    sum = td_add(sum, load_part(f, part, rows, columns));
  }
  return sum;
}

// A part's log-sum-exp is its score in a softmax over the parts.
static td_value_t weigh_parts(const frame_t *f, span_t rows, span_t columns) {
  softmax_t softmax = softmax_start(f->b, BASE_E, rows.block, columns.block);
  TD_FOR(f->b, part, 0, f->scalars[SCALAR_SPLITS], 1, SOFTMAX_STATE(softmax)) {
    td_value_t lse =
        view_load_vector(own_part(f, TENSOR_PART_LSES, part), along(rows, rows.axis + 1));
    td_value_t weight = softmax_weigh(&softmax, td_column(lse));
    // A part without keys may never have been written, and a weight of 0 would not cancel a NaN.
    td_value_t share = td_mul(weight, load_part(f, part, rows, columns));
    softmax.sum = td_add(softmax.sum, td_select(td_column(td_eq(lse, -INFINITY)), 0, share));
  }
  if (frame_has(f, TENSOR_LSE)) {
    TD_IF(td_eq(columns.first, 0)) {
      view_store_vector(own_matrix(f, TENSOR_LSE, 0), rows, softmax_log_sum_exp(&softmax));
    }
  }
  return softmax_mean(&softmax);
}

void kernel_merge(frame_t *f) {
  span_t rows, columns;
  frame_locate_block(f, &rows, &columns);
  td_value_t merged =
      frame_has(f, TENSOR_PART_LSES) ? weigh_parts(f, rows, columns) : add_parts(f, rows, columns);
  view_store(own_matrix(f, TENSOR_OUT, 0), rows, columns, merged);
}

void kernel_convert(frame_t *f) {
  span_t rows, columns;
  frame_locate_block(f, &rows, &columns);
  td_value_t tile = view_load(own_matrix(f, TENSOR_A, 0), rows, columns);
  view_store(own_matrix(f, TENSOR_OUT, 0), rows, columns, tile);
}
