// Sums, maxima and minima of f32 along rows or columns, on the vector unit.
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/bufferize/bufferize.h"

// The instructions have no maxnumf and minnumf: see redo_where_nan.
static op_t step_of(MlirOperation reduce) {
  op_t wanted = ir_kind(scalar_combiner(reduce));
  if (wanted == OP_MAXNUMF) return OP_MAXIMUMF;
  return wanted == OP_MINNUMF ? OP_MINIMUMF : wanted;
}

static instruction_t instruction_of(MlirOperation reduce) {
  MlirType type = ir_type(ir_operand(reduce, 0));
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  matrix_t from = matrix_of(type);
  matrix_t to = matrix_of(ir_type(ir_result(reduce, 0)));
  bool along_rows = axis == matrix_long_axis(type, ir_rank(type));
  bool suits = along_rows
                   ? to.rows == 1 || to.columns == to.pitch
                   : to.rows == 1 && to.columns == from.columns && ir_size(type, axis) == from.rows;
  form_t form = along_rows ? FORM_REDUCE_ROWS : FORM_REDUCE_COLUMNS;
  return suits ? ascend_instruction_for(step_of(reduce), form, type) : PTO_NONE;
}

bool vector_unit_reduces(MlirOperation reduce) { return instruction_of(reduce) != PTO_NONE; }

// A reduction of rows takes them 256 bytes at a time, and each step waits for the last. Unless
// there are many rows, that wait is most of its time, so long ones are first folded in halves.
static MlirValue shorten_rows(bufferizer_t *z, op_t step, MlirValue buffer, matrix_t *matrix) {
  enum { MANY_ROWS = 8, LONG_ROW = 256 };
  instruction_t instruction = ascend_instruction_for(step, FORM_TILES, matrix->element);
  while (matrix->rows < MANY_ROWS && matrix->columns >= LONG_ROW &&
         matrix->columns / 2 % MATRIX_ALIGNMENT == 0 && matrix->columns % 2 == 0) {
    int64_t half = matrix->columns / 2;
    MlirValue front = view_columns(z->b, buffer, *matrix, 0, half);
    MlirValue back = view_columns(z->b, buffer, *matrix, half, half);
    matrix->columns = matrix->pitch = half;
    buffer = vector_apply(z, *matrix, instruction, NULL, IR_VALUES(front, back));
  }
  return buffer;
}

static MlirValue reduce_matrix(bufferizer_t *z, MlirOperation reduce) {
  instruction_t instruction = instruction_of(reduce);
  bool along_columns = ascend_instructions[instruction].form == FORM_REDUCE_COLUMNS;
  matrix_t from = matrix_of(ir_type(ir_operand(reduce, 0)));
  matrix_t to = matrix_of(ir_type(ir_result(reduce, 0)));
  MlirValue source = vector_buffer_of(z, ir_operand(reduce, 0));
  if (!along_columns) source = shorten_rows(z, step_of(reduce), source, &from);
  MlirValue tile = view_matrix(z->b, source, from);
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
  if (!vector_unit_reduces(reduce)) {
    bufferize_by_element(z, reduce);
    return;
  }
  MlirValue buffer = reduce_matrix(z, reduce);
  if (!ir_is(scalar_combiner(reduce), step_of(reduce))) redo_where_nan(z, reduce, buffer);
  MlirValue result = ir_result(reduce, 0);
  if (ir_is_tensor(ir_type(result))) {
    ir_map(&z->buffers, result, buffer);
  } else {
    mlirValueReplaceAllUsesOfWith(result, element_get(z->b, buffer, ir_type(result), NULL));
  }
}
