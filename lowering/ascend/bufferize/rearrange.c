// Transpositions, slices, concatenations and lookups on the vector unit.
#include "lowering/analysis/axes.h"
#include "lowering/ascend/bufferize/bufferize.h"

int vector_transposed_axis(MlirType tensor) {
  matrix_t matrix = matrix_of(tensor);
  int rows = matrix_long_axis(tensor, matrix_long_axis(tensor, ir_rank(tensor)));
  bool is_whole_squares =
      matrix.rows % ASCEND_FRACTAL_ROWS == 0 && matrix.columns % ASCEND_FRACTAL_ROWS == 0;
  return is_whole_squares && matrix_has_words(matrix) && matrix_long_axis(tensor, rows) < 0 ? rows
                                                                                            : -1;
}

MlirValue vector_transpose(bufferizer_t *z, MlirValue buffer, matrix_t source) {
  matrix_t result = {source.element, source.columns, source.rows, source.rows};
  MlirValue scratch = view_scratch(z, result.element, result.rows, result.columns);
  return vector_apply(z, result, PTO_TTRANS, NULL,
                      IR_VALUES(view_matrix(z->b, buffer, source), scratch));
}

static int columns_axis(MlirType tensor) { return matrix_long_axis(tensor, ir_rank(tensor)); }

// Whether `part` is some whole columns of the matrix `whole`, from an aligned one on.
static bool is_band(MlirType part, MlirType whole, int64_t first) {
  return columns_axis(part) == columns_axis(whole) && first % MATRIX_ALIGNMENT == 0 &&
         matrix_of(part).rows == matrix_of(whole).rows;
}

static int64_t first_column(MlirOperation slice) {
  int axis = columns_axis(ir_type(ir_operand(slice, 0)));
  return ir_array_at(ir_attr(slice, "offsets"), (int)max64(axis, 0));
}

bool vector_unit_rearranges(MlirOperation op) {
  if (!IR_IS_ANY(op, OP_TD_TRANSPOSE, OP_TD_SLICE, OP_TD_CONCAT, OP_TD_TAKE)) return false;
  MlirType source = ir_type(ir_operand(op, 0));
  MlirType result = ir_type(ir_result(op, 0));
  if (!matrix_has_words(matrix_of(source))) return false;
  if (ir_is(op, OP_TD_SLICE)) return is_band(result, source, first_column(op));
  if (ir_is(op, OP_TD_TAKE))
    return ir_rank(source) == 1 && ir_bits(ir_type(ir_operand(op, 1))) == 32;
  if (ir_is(op, OP_TD_CONCAT))
    return is_band(source, result, 0) &&
           is_band(ir_type(ir_operand(op, 1)), result, matrix_of(source).columns);
  int rows = vector_transposed_axis(source);
  return rows >= 0 && axes_to_result(op, 0, rows) > axes_to_result(op, 0, columns_axis(source));
}

// Later passes take a TMOV to copy a whole buffer, so a part is copied by adding 0 to its bits.
static void copy_columns(bufferizer_t *z, MlirValue to, MlirType to_type, int64_t to_first,
                         MlirValue from, int64_t from_first, int64_t count) {
  ir_builder_t *b = z->b;
  matrix_t source = matrix_of(ir_type(from));
  matrix_t result = matrix_of(to_type);
  source.element = result.element = ir_int_type(b, ir_bits(source.element));
  MlirValue part = view_columns(b, vector_buffer_of(z, from), source, from_first, count);
  MlirValue zero = ir_zero(b, source.element);
  PTO(b, PTO_TADDS, view_columns(b, to, result, to_first, count), part, zero);
}

// An index out of range must not leave the table.
static MlirValue look_up(bufferizer_t *z, MlirOperation take) {
  ir_builder_t *b = z->b;
  matrix_t table = matrix_of(ir_type(ir_operand(take, 0)));
  matrix_t line = matrix_of(ir_type(ir_operand(take, 1)));
  MlirValue indices = vector_buffer_of(z, ir_operand(take, 1));
  for (int is_top = 0; is_top < 2; ++is_top) {
    MlirValue tile = view_matrix(b, indices, line);
    indices = vector_apply(z, line, is_top ? PTO_TMINS : PTO_TMAXS, NULL,
                           IR_VALUES(tile, ir_i32(b, is_top ? table.columns - 1 : 0)));
  }
  MlirValue source = view_matrix(b, vector_buffer_of(z, ir_operand(take, 0)), table);
  MlirValue spare = pto_buffer(z, MEMORY_UB, matrix_bytes(line));
  tile_t scratch = {spare, IR_NO_VALUE, LAYOUT_SCRATCH, line.element, 1, line.pitch};
  MlirValue tile = view_matrix(b, indices, line);
  return vector_apply(z, matrix_of(ir_type(ir_result(take, 0))), PTO_TGATHER, NULL,
                      IR_VALUES(source, tile, view_static(b, scratch, 1, line.columns)));
}

MlirValue vector_rearrange(bufferizer_t *z, MlirOperation op) {
  MlirValue source = ir_operand(op, 0);
  MlirType type = ir_type(ir_result(op, 0));
  if (ir_is(op, OP_TD_TAKE)) return look_up(z, op);
  if (ir_is(op, OP_TD_TRANSPOSE))
    return vector_transpose(z, vector_buffer_of(z, source), matrix_of(ir_type(source)));
  MlirValue buffer = pto_buffer_for(z, type);
  int64_t all = matrix_of(type).columns;
  if (ir_is(op, OP_TD_SLICE)) {
    copy_columns(z, buffer, type, 0, source, first_column(op), all);
  } else {
    int64_t front = matrix_of(ir_type(source)).columns;
    copy_columns(z, buffer, type, 0, source, 0, front);
    copy_columns(z, buffer, type, front, ir_operand(op, 1), 0, all - front);
  }
  return buffer;
}
