// Arithmetic on the vector unit. It has no integer comparison and cannot broadcast bits, so a
// tensor of i1 is kept as f32 zeros and ones, and becomes bits only on its way into a select.
#include <string.h>

#include "lowering/analysis/axes.h"
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/numerics/narrow_floats.h"

// Limits of the instructions that repeat one row over many.
enum { MAX_REPEATS = 255, MAX_REPEAT_PITCH = 2040, BATCH_ROWS = 240 };

typedef struct {
  op_t op;
  const char *tile, *scalar, *row, *column;  // By what the second operand is; NULL for none.
  bool commutes;
} binary_t;

static const binary_t binaries[] = {
    {OP_ADDF, "TADD", "TADDS", "TROWEXPANDADD", "TCOLEXPANDADD", true},
    {OP_ADDI, "TADD", "TADDS", "TROWEXPANDADD", "TCOLEXPANDADD", true},
    {OP_SUBF, "TSUB", NULL, "TROWEXPANDSUB", "TCOLEXPANDSUB", false},
    {OP_SUBI, "TSUB", NULL, "TROWEXPANDSUB", "TCOLEXPANDSUB", false},
    {OP_MULF, "TMUL", "TMULS", "TROWEXPANDMUL", "TCOLEXPANDMUL", true},
    {OP_MULI, "TMUL", "TMULS", "TROWEXPANDMUL", "TCOLEXPANDMUL", true},
    {OP_DIVF, "TDIV", NULL, "TROWEXPANDDIV", "TCOLEXPANDDIV", false},
    {OP_MAXIMUMF, "TMAX", "TMAXS", "TROWEXPANDMAX", "TCOLEXPANDMAX", true},
    {OP_MAXSI, "TMAX", "TMAXS", "TROWEXPANDMAX", "TCOLEXPANDMAX", true},
    {OP_MINIMUMF, "TMIN", "TMINS", "TROWEXPANDMIN", "TCOLEXPANDMIN", true},
    {OP_MINSI, "TMIN", "TMINS", "TROWEXPANDMIN", "TCOLEXPANDMIN", true},
};

typedef struct {
  op_t op;
  const char *instruction, *mode;
} unary_t;

static const unary_t unaries[] = {
    {OP_EXP, "TEXP"},
    {OP_LOG, "TLOG"},
    {OP_SQRT, "TSQRT"},
    {OP_ABSF, "TABS"},
    {OP_FLOOR, "TCVT", "RoundMode::CAST_FLOOR"},
    {OP_CEIL, "TCVT", "RoundMode::CAST_CEIL"},
    {OP_TRUNC, "TCVT", "RoundMode::CAST_TRUNC"},
    {OP_ROUNDEVEN, "TCVT", "RoundMode::CAST_RINT"},
    {OP_EXTF, "TCVT", "RoundMode::CAST_NONE"},
    {OP_TRUNCF, "TCVT", "RoundMode::CAST_RINT"},
    {OP_SITOFP, "TCVT", "RoundMode::CAST_RINT"},
    {OP_FPTOSI, "TCVT", "RoundMode::CAST_TRUNC"},
    {OP_EXTUI, "TCVT", "RoundMode::CAST_RINT"},
};

static const binary_t *find_binary(op_t kind) {
  for (int i = 0; i < COUNT_OF(binaries); ++i)
    if (binaries[i].op == kind) return &binaries[i];
  return NULL;
}

static const unary_t *find_unary(MlirOperation op) {
  for (int i = 0; i < COUNT_OF(unaries); ++i)
    if (ir_is(op, unaries[i].op)) return &unaries[i];
  return NULL;
}

static bool fills_a_lane(MlirType element) {
  return ir_bits(element) == 16 || ir_bits(element) == 32;
}

bool vector_unit_has(MlirOperation op) {
  if (!ir_has(op, TRAIT_ELEMENTWISE)) return false;
  int from = ir_bits(ir_type(ir_operand(op, 0)));
  int to = ir_bits(ir_type(ir_result(op, 0)));
  if (ir_is(op, OP_SELECT)) return fills_a_lane(matrix_of(ir_type(ir_result(op, 0))).element);
  if (IR_IS_ANY(op, OP_CMPF, OP_BITCAST, OP_EXTF, OP_TRUNCF)) return true;
  if (ir_is(op, OP_CMPI)) return from == 32 && ir_int_attr(op, "predicate", 0) <= IR_SGE;
  if (IR_IS_ANY(op, OP_ANDI, OP_ORI, OP_XORI, OP_UITOFP)) return from == 1;
  if (ir_is(op, OP_EXTUI)) return from == 1 && to == 32;
  return (find_binary(ir_kind(op)) || find_unary(op)) && from == 32 && to == 32;
}

bool vector_makes_on_demand(MlirOperation op) {
  return IR_IS_ANY(op, OP_CONSTANT, OP_TD_SPLAT, OP_TD_RANGE, OP_TD_BROADCAST, OP_TD_RESHAPE,
                   OP_CMPF);
}

// Operands.

typedef enum { SPREAD_NONE, SPREAD_SCALAR, SPREAD_ROW, SPREAD_COLUMN } spread_t;

// How `tensor` repeats a smaller value: one for all, one for each row or one for each column.
static spread_t spread_of(MlirValue tensor) {
  MlirOperation op = ir_producer(tensor);
  if (IR_EXISTS(ir_constant_of(tensor)) || ir_is(op, OP_TD_SPLAT)) return SPREAD_SCALAR;
  if (ir_is(op, OP_TD_RESHAPE) && spread_of(ir_operand(op, 0)) == SPREAD_SCALAR)
    return SPREAD_SCALAR;
  if (!ir_is(op, OP_TD_BROADCAST)) return SPREAD_NONE;
  MlirType source = ir_type(ir_operand(op, 0));
  if (ir_element_count(source) == 1 || spread_of(ir_operand(op, 0)) == SPREAD_SCALAR)
    return SPREAD_SCALAR;
  matrix_t from = matrix_of(source);
  matrix_t to = matrix_of(ir_type(tensor));
  // A strip that is one element thick along the broadcast's axis repeats nothing.
  if (!fills_a_lane(to.element) || ir_element_count(source) == to.rows * to.columns)
    return SPREAD_NONE;
  if (ir_size(source, matrix_long_axis(ir_type(tensor), ir_rank(source))) > 1)
    return from.rows == 1 ? SPREAD_COLUMN : SPREAD_NONE;
  bool is_dense = from.rows == 1 || from.columns == from.pitch;
  return is_dense && ir_element_count(source) == to.rows ? SPREAD_ROW : SPREAD_NONE;
}

static MlirValue tile_of(bufferizer_t *z, MlirValue tensor) {
  return view_matrix(z->b, vector_buffer_of(z, tensor), matrix_of(ir_type(tensor)));
}

static MlirValue stored_scalar(bufferizer_t *z, MlirValue tensor) {
  MlirValue scalar = element_first(z, tensor);
  if (ir_bits(ir_type(scalar)) > 1) return scalar;
  MlirValue one = ir_float(z->b, ir_f32_type(z->b), 1);
  return ir_select(z->b, scalar, one, ir_zero(z->b, ir_type(one)));
}

// The buffer of the values that `broadcast` repeats.
static MlirValue repeated_by(bufferizer_t *z, MlirValue broadcast) {
  return vector_buffer_of(z, ir_operand(ir_producer(broadcast), 0));
}

static MlirValue view_rows(ir_builder_t *b, MlirValue buffer, matrix_t matrix, int64_t first,
                           int64_t count) {
  MlirValue offset = ir_i32(b, first * matrix.pitch * ir_element_bytes(matrix.element));
  tile_t tile = {buffer, offset, "rows", matrix.element, count, matrix.pitch};
  MlirValue rows = ir_i32(b, count);
  return view_part(b, tile, rows, ir_i32(b, matrix.columns));
}

// Combines each row of the buffer `from` with its element of `column`. From 256 rows up, the
// vendor's library works in batches, and does the last in full if it lacks fewer than 8 rows. That
// would overrun `to`, so such a batch gets an instruction of its own.
static void combine_rows(bufferizer_t *z, const char *name, matrix_t matrix, MlirValue to,
                         MlirValue from, MlirValue column) {
  int64_t last_batch = matrix.rows % BATCH_ROWS;
  bool overruns = matrix.rows > MAX_REPEATS && last_batch > BATCH_ROWS - 8;
  int64_t step = overruns ? matrix.rows - last_batch : matrix.rows;
  for (int64_t first = 0; first < matrix.rows; first += step) {
    int64_t count = min64(step, matrix.rows - first);
    MlirValue source = view_rows(z->b, from, matrix, first, count);
    MlirValue values = view_column(z->b, column, matrix.element, first, count);
    MlirValue scratch = view_scratch(z, matrix.element, round_up(count, 8), 8);
    PTO(z->b, name, view_rows(z->b, to, matrix, first, count), source, values, scratch);
  }
}

static MlirValue constant_matrix(bufferizer_t *z, matrix_t matrix, MlirValue scalar) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, matrix_bytes(matrix));
  PTO(z->b, "TEXPANDS", view_flat(z->b, buffer, matrix.element), scalar);
  return buffer;
}

static MlirValue number(ir_builder_t *b, MlirType element, int value) {
  return ir_is_float(element) ? ir_float(b, element, value) : ir_int(b, element, value);
}

static MlirValue expand(bufferizer_t *z, MlirValue tensor, spread_t spread) {
  matrix_t matrix = matrix_of(ir_type(tensor));
  if (spread == SPREAD_SCALAR) return constant_matrix(z, matrix, stored_scalar(z, tensor));
  // TROWEXPAND takes each row through the scalar unit; scaling a tile of ones does not.
  if (spread == SPREAD_ROW && ir_bits(matrix.element) == 32) {
    MlirValue column = repeated_by(z, tensor);
    MlirValue ones = constant_matrix(z, matrix, number(z->b, matrix.element, 1));
    combine_rows(z, "TROWEXPANDMUL", matrix, ones, ones, column);
    return ones;
  }
  MlirValue source = spread == SPREAD_ROW
                         ? view_column(z->b, repeated_by(z, tensor), matrix.element, 0, matrix.rows)
                         : tile_of(z, ir_operand(ir_producer(tensor), 0));
  MlirValue buffer = pto_buffer_for(z, ir_type(tensor));
  MlirValue tile = view_matrix(z->b, buffer, matrix);
  PTO(z->b, spread == SPREAD_ROW ? "TROWEXPAND" : "TCOLEXPAND", tile, source);
  return buffer;
}

static MlirValue range_buffer(bufferizer_t *z, MlirValue range) {
  MlirValue buffer = {map_get(&z->ranges, ir_type(range).ptr)};
  if (IR_EXISTS(buffer)) return buffer;
  ir_builder_t outside = ir_builder_before(z->arena, z->programs);
  buffer = element_compute_all(&(bufferizer_t){z->arena, &outside, {z->arena}}, range);
  map_set(&z->ranges, ir_type(range).ptr, buffer.ptr);
  return buffer;
}

// Whether `op` leaves every element where it lies.
static bool keeps_layout(MlirOperation op) {
  if (ir_is(op, OP_UITOFP)) return vector_unit_has(op);
  if (!IR_IS_ANY(op, OP_TD_RESHAPE, OP_TD_BROADCAST, OP_BITCAST)) return false;
  matrix_t from = matrix_of(ir_type(ir_operand(op, 0)));
  matrix_t to = matrix_of(ir_type(ir_result(op, 0)));
  if (from.rows * from.columns != to.rows * to.columns) return false;
  return from.columns == to.columns || (from.columns == from.pitch && to.columns == to.pitch);
}

MlirValue vector_buffer_of(bufferizer_t *z, MlirValue tensor) {
  MlirValue buffer = ir_mapped(&z->buffers, tensor);
  return IR_SAME(buffer, tensor) ? vector_compute(z, ir_producer(tensor)) : buffer;
}

// Instructions. Each returns a new buffer.

static MlirValue apply(bufferizer_t *z, matrix_t matrix, const char *name, const char *mode,
                       ir_values_t sources) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, matrix_bytes(matrix));
  ir_values_t arguments = IR_VALUES(view_matrix(z->b, buffer, matrix));
  for (int i = 0; i < sources.count; ++i) VEC_PUSH(z->arena, &arguments, sources.at[i]);
  pto_build(z->b, name, mode, arguments);
  return buffer;
}

static const char *spread_form(const binary_t *binary, MlirValue y) {
  matrix_t matrix = matrix_of(ir_type(y));
  spread_t spread = spread_of(y);
  if (spread == SPREAD_COLUMN)
    return matrix.rows <= MAX_REPEATS && matrix.pitch <= MAX_REPEAT_PITCH ? binary->column : NULL;
  if (spread == SPREAD_ROW) return binary->row;
  return spread == SPREAD_SCALAR ? binary->scalar : NULL;
}

static MlirValue combine_into(bufferizer_t *z, const binary_t *binary, MlirValue buffer,
                              MlirValue y) {
  const char *form = spread_form(binary, y);
  matrix_t matrix = matrix_of(ir_type(y));
  if (spread_of(y) == SPREAD_ROW) {
    MlirValue column = repeated_by(z, y);
    MlirValue result = pto_buffer_for(z, ir_type(y));
    combine_rows(z, form, matrix, result, buffer, column);
    return result;
  }
  MlirValue left = view_matrix(z->b, buffer, matrix);
  if (spread_of(y) == SPREAD_SCALAR && strcmp(binary->tile, "TSUB") == 0) {
    MlirValue scalar = stored_scalar(z, y);
    MlirValue negated = ir_mul(z->b, scalar, number(z->b, matrix.element, -1));
    return apply(z, matrix, "TADDS", NULL, IR_VALUES(left, negated));
  }
  if (!form) return apply(z, matrix, binary->tile, NULL, IR_VALUES(left, tile_of(z, y)));
  MlirValue right =
      form == binary->scalar ? stored_scalar(z, y) : tile_of(z, ir_operand(ir_producer(y), 0));
  return apply(z, matrix, form, NULL, IR_VALUES(left, right));
}

static MlirValue combine(bufferizer_t *z, const binary_t *binary, MlirValue x, MlirValue y) {
  bool swaps = binary->commutes && !spread_form(binary, y) && spread_form(binary, x);
  return combine_into(z, binary, vector_buffer_of(z, swaps ? y : x), swaps ? x : y);
}

static MlirValue combine_truths(bufferizer_t *z, MlirOperation op) {
  op_t kind = ir_is(op, OP_ANDI) ? OP_MULF : OP_MAXIMUMF;
  if (ir_is(op, OP_XORI)) kind = OP_SUBF;
  MlirValue buffer = combine(z, find_binary(kind), ir_operand(op, 0), ir_operand(op, 1));
  MlirValue tile = view_matrix(z->b, buffer, matrix_of(ir_type(ir_result(op, 0))));
  if (ir_is(op, OP_XORI)) PTO(z->b, "TABS", tile, tile);
  return buffer;
}

// x < y exactly if max(x, y) - x is not zero, which survives wrapping and the conversion to f32.
static MlirValue compare_integers(bufferizer_t *z, MlirOperation op) {
  ir_builder_t *b = z->b;
  int64_t predicate = ir_int_attr(op, "predicate", 0);
  bool swaps = predicate == IR_SGT || predicate == IR_SLE;
  MlirValue x = ir_operand(op, swaps);
  MlirValue y = ir_operand(op, !swaps);
  MlirValue larger =
      predicate > IR_NE ? combine(z, find_binary(OP_MAXSI), y, x) : vector_buffer_of(z, y);
  MlirValue gap =
      view_matrix(b, combine_into(z, find_binary(OP_SUBI), larger, x), matrix_of(ir_type(x)));
  matrix_t truths = matrix_of(ir_type(ir_result(op, 0)));
  MlirValue buffer = apply(z, truths, "TCVT", "RoundMode::CAST_RINT", IR_VALUES(gap));
  MlirValue tile = view_matrix(b, buffer, truths);
  PTO(b, "TABS", tile, tile);
  PTO(b, "TMINS", tile, tile, number(b, truths.element, 1));
  if (predicate == IR_EQ || predicate == IR_SLE || predicate == IR_SGE) {
    PTO(b, "TADDS", tile, tile, number(b, truths.element, -1));
    PTO(b, "TABS", tile, tile);
  }
  return buffer;
}

// Comparisons and selects go row by row, so they are given a matrix as one row.
static matrix_t flattened(matrix_t matrix) {
  int64_t count = matrix.rows * matrix.pitch;
  return (matrix_t){matrix.element, 1, count, count};
}

typedef struct {
  MlirValue tile;
  bool negated;
} bits_t;

static bits_t bits_of(bufferizer_t *z, MlirValue truths) {
  static const char *const modes[] = {"CmpMode::EQ", "CmpMode::GT", "CmpMode::GE", "CmpMode::LT",
                                      "CmpMode::LE"};
  ir_builder_t *b = z->b;
  matrix_t flat = flattened(matrix_of(ir_type(truths)));
  MlirOperation compare = ir_producer_if(truths, OP_CMPF);
  int64_t predicate = ir_int_attr(compare, "predicate", IR_F_OGT);
  bool negated = predicate > IR_F_ORD;
  if (negated) predicate = IR_F_UNO - predicate;  // UNE is not OEQ, ULE is not OGT, and so on.
  MlirValue x = view_matrix(
      b, vector_buffer_of(z, IR_EXISTS(compare) ? ir_operand(compare, 0) : truths), flat);
  MlirValue y = ir_zero(b, flat.element);
  bool by_scalar = !IR_EXISTS(compare) || spread_of(ir_operand(compare, 1)) == SPREAD_SCALAR;
  if (IR_EXISTS(compare)) {
    y = ir_operand(compare, 1);
    y = by_scalar ? stored_scalar(z, y) : view_matrix(b, vector_buffer_of(z, y), flat);
  }
  int64_t bytes = flat.columns / 8;
  matrix_t packed = {ir_int_type(b, 8), 1, bytes, round_up(bytes, ASCEND_BLOCK_BYTES)};
  MlirValue buffer =
      apply(z, packed, by_scalar ? "TCMPS" : "TCMP", modes[predicate - IR_F_OEQ], IR_VALUES(x, y));
  return (bits_t){view_matrix(b, buffer, packed), negated};
}

static MlirValue choose(bufferizer_t *z, bits_t bits, matrix_t matrix, MlirValue then,
                        MlirValue otherwise) {
  matrix_t flat = flattened(matrix);

  MlirValue set = view_matrix(z->b, bits.negated ? otherwise : then, flat);
  MlirValue clear = view_matrix(z->b, bits.negated ? then : otherwise, flat);
  MlirValue scratch = view_scratch(z, ir_int_type(z->b, 32), 1, 8);
  return apply(z, flat, "TSEL", NULL, IR_VALUES(bits.tile, set, clear, scratch));
}

bool vector_can_transpose(matrix_t source) {
  return fills_a_lane(source.element) && source.rows % ASCEND_FRACTAL_ROWS == 0 &&
         source.columns % ASCEND_FRACTAL_ROWS == 0;
}

MlirValue vector_transpose(bufferizer_t *z, MlirValue buffer, matrix_t source) {
  matrix_t result = {source.element, source.columns, source.rows, source.rows};
  MlirValue scratch = view_scratch(z, result.element, result.rows, result.columns);
  return apply(z, result, "TTRANS", NULL, IR_VALUES(view_matrix(z->b, buffer, source), scratch));
}

static bool transposes_matrix(MlirOperation op) {
  if (!ir_is(op, OP_TD_TRANSPOSE)) return false;
  MlirType source = ir_type(ir_operand(op, 0));
  int columns = matrix_long_axis(source, ir_rank(source));
  int rows = matrix_long_axis(source, columns);
  return rows >= 0 && matrix_long_axis(source, rows) < 0 &&
         vector_can_transpose(matrix_of(source)) &&
         axes_to_result(op, 0, rows) > axes_to_result(op, 0, columns);
}

static const char *rounding_of(MlirOperation op) {
  bool truncates = ir_is(op, OP_TRUNCF) && narrow_rounds_toward_zero(op);
  return truncates ? "RoundMode::CAST_TRUNC" : find_unary(op)->mode;
}

static MlirValue compute_elementwise(bufferizer_t *z, MlirOperation op) {
  MlirValue x = ir_operand(op, 0);
  MlirValue result = ir_result(op, 0);
  matrix_t matrix = matrix_of(ir_type(result));
  if (find_unary(op))
    return apply(z, matrix, find_unary(op)->instruction, rounding_of(op), IR_VALUES(tile_of(z, x)));
  if (find_binary(ir_kind(op))) return combine(z, find_binary(ir_kind(op)), x, ir_operand(op, 1));
  if (ir_is(op, OP_CMPI)) return compare_integers(z, op);
  if (ir_is(op, OP_CMPF)) {
    bits_t bits = bits_of(z, result);
    MlirValue ones = constant_matrix(z, matrix, number(z->b, matrix.element, 1));
    return choose(z, bits, matrix, ones, constant_matrix(z, matrix, ir_zero(z->b, matrix.element)));
  }
  if (!ir_is(op, OP_SELECT)) return combine_truths(z, op);
  bits_t bits = bits_of(z, x);
  MlirValue then = vector_buffer_of(z, ir_operand(op, 1));
  return choose(z, bits, matrix, then, vector_buffer_of(z, ir_operand(op, 2)));
}

MlirValue vector_compute(bufferizer_t *z, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  spread_t spread = spread_of(result);
  if (spread != SPREAD_NONE && fills_a_lane(matrix_of(ir_type(result)).element) &&
      !keeps_layout(op))
    return expand(z, result, spread);
  if (ir_is(op, OP_TD_RANGE)) return range_buffer(z, result);
  if (keeps_layout(op)) return vector_buffer_of(z, ir_operand(op, 0));
  if (transposes_matrix(op))
    return vector_transpose(z, vector_buffer_of(z, ir_operand(op, 0)),
                            matrix_of(ir_type(ir_operand(op, 0))));
  return vector_unit_has(op) ? compute_elementwise(z, op) : element_compute_all(z, result);
}

void bufferize_scalar_math(bufferizer_t *z, MlirOperation op) {
  if (!ir_has(op, TRAIT_MATH) || !find_unary(op) || ir_is(op, OP_ABSF)) return;
  MlirType type = ir_type(ir_result(op, 0));
  matrix_t matrix = matrix_of(type);
  MlirValue source = view_matrix(z->b, constant_matrix(z, matrix, ir_operand(op, 0)), matrix);
  MlirValue buffer =
      apply(z, matrix, find_unary(op)->instruction, rounding_of(op), IR_VALUES(source));
  mlirValueReplaceAllUsesOfWith(ir_result(op, 0), element_get(z->b, buffer, type, NULL));
}
