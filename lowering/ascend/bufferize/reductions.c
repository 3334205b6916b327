// Sums, maxima and minima of f32 along rows or columns, on the vector unit.
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/bufferize/bufferize.h"

// Null if no instruction reduces this axis.
static MlirValue reduce_matrix(bufferizer_t *z, MlirOperation reduce, op_t step) {
  MlirValue source = ir_operand(reduce, 0);
  MlirType type = ir_type(source);
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  matrix_t from = matrix_of(type);
  matrix_t to = matrix_of(ir_type(ir_result(reduce, 0)));
  bool along_rows =
      axis == matrix_long_axis(type, ir_rank(type)) && (to.rows == 1 || to.columns == to.pitch);
  bool along_columns = to.rows == 1 && to.columns == from.columns &&
                       ir_size(type, axis) == from.rows &&
                       axis != matrix_long_axis(type, ir_rank(type));
  instruction_t instruction =
      ascend_instruction_for(step, along_rows ? FORM_REDUCE_ROWS : FORM_REDUCE_COLUMNS, type);
  if (!instruction || (!along_rows && !along_columns)) return IR_NO_VALUE;
  MlirValue tile = view_matrix(z->b, vector_buffer_of(z, source), from);
  MlirValue buffer = pto_buffer(z, MEMORY_UB, matrix_bytes(to));
  if (along_columns) {
    PTO(z->b, instruction, view_matrix(z->b, buffer, to), tile);
    return buffer;
  }
  int64_t lanes = ASCEND_REPEAT_BYTES / ir_element_bytes(from.element);
  MlirValue scratch =
      view_scratch(z, from.element, from.rows, round_up(ceil_div(from.columns, 2), lanes));
  PTO(z->b, instruction, view_column(z->b, buffer, from.element, 0, from.rows), tile, scratch);
  return buffer;
}

// The instructions return NaN if any element is NaN, where maxnumf and minnumf ignore it. That is
// rare, so it is cheapest to look for NaN in their results, and to redo those one element at a
// time.
static void redo_where_nan(bufferizer_t *z, MlirOperation reduce, MlirValue buffer) {
  ir_builder_t *b = z->b;
  MlirType type = ir_type(ir_result(reduce, 0));
  nest_t nest = nest_begin(b, type);
  MlirValue found = element_get(b, buffer, type, &nest.position);
  MlirOperation branch = ir_if_begin(b, ir_cmpf(b, IR_F_UNE, found, found));
  element_set(b, buffer, type, &nest.position, element_fold(z, reduce, nest.position).at[0]);
  ir_if_end(b, branch, IR_NONE);
  nest_end(b, &nest);
}

void bufferize_reduce(bufferizer_t *z, MlirOperation reduce) {
  op_t wanted = ir_kind(scalar_combiner(reduce));
  op_t step = wanted;
  if (wanted == OP_MAXNUMF) step = OP_MAXIMUMF;
  if (wanted == OP_MINNUMF) step = OP_MINIMUMF;
  MlirValue buffer = reduce_matrix(z, reduce, step);
  if (!IR_EXISTS(buffer)) {
    bufferize_by_element(z, reduce);
    return;
  }
  if (step != wanted) redo_where_nan(z, reduce, buffer);
  MlirValue result = ir_result(reduce, 0);
  if (ir_is_tensor(ir_type(result))) {
    ir_map(&z->buffers, result, buffer);
  } else {
    mlirValueReplaceAllUsesOfWith(result, element_get(z->b, buffer, ir_type(result), NULL));
  }
}
