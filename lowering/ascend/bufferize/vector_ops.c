// Arithmetic on the vector unit. It has no integer comparison and cannot broadcast bits, so a
// tensor of i1 is kept as f32 zeros and ones, and becomes bits only on its way into a select.
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/numerics/narrow_floats.h"

// Limits of the instructions that repeat one row over many.
enum { MAX_REPEATS = 255, MAX_REPEAT_PITCH = 2040, BATCH_ROWS = 240 };

static form_t form_of(MlirValue tensor);

// The conversions of narrow integers that TCVT makes in one step. From a float to a signed one, it
// would need scratch.
static bool converts_narrow_int(MlirOperation op) {
  MlirType from = ir_element(ir_type(ir_operand(op, 0)));
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  if (ir_is(op, OP_TRUNCI)) return ir_bits(from) == 32 && ir_bits(to) == 16;
  if (ir_is(op, OP_FPTOUI)) return mlirTypeIsAF16(from) && ir_bits(to) == 8;
  if (ir_is(op, OP_SITOFP) && ir_bits(from) == 16) return mlirTypeIsAF32(to);
  return IR_IS_ANY(op, OP_SITOFP, OP_UITOFP) && ir_bits(from) == 8 && mlirTypeIsAF16(to);
}

bool vector_unit_has(MlirOperation op) {
  if (!ir_has(op, TRAIT_ELEMENTWISE)) return false;
  int from = ir_bits(ir_type(ir_operand(op, 0)));
  MlirType result = ir_type(ir_result(op, 0));
  if (ir_is(op, OP_SELECT)) return matrix_has_words(matrix_of(result));
  if (IR_IS_ANY(op, OP_CMPF, OP_BITCAST)) return true;
  if (ir_is(op, OP_CMPI)) return from == 32 && ir_int_attr(op, "predicate", 0) <= IR_SGE;
  if (from == 1 && IR_IS_ANY(op, OP_ANDI, OP_ORI, OP_XORI, OP_UITOFP)) return true;
  if (ir_is(op, OP_EXTUI)) return from == 1 && ir_bits(result) == 32;
  if (converts_narrow_int(op) || (ir_is(op, OP_XORI) && from == 32)) return true;
  if (IR_IS_ANY(op, OP_SHRSI, OP_SHRUI))
    return from == 32 && form_of(ir_operand(op, 1)) == FORM_SCALAR;
  return ascend_instruction_for(ir_kind(op), FORM_TILES, ir_type(ir_operand(op, 0))) &&
         ascend_instruction_for(ir_kind(op), FORM_TILES, result);
}

bool vector_makes_on_demand(MlirOperation op) {
  return IR_IS_ANY(op, OP_CONSTANT, OP_TD_SPLAT, OP_TD_RANGE, OP_TD_BROADCAST, OP_TD_RESHAPE,
                   OP_CMPF);
}

// Operands.

// How `tensor` repeats a smaller value: one for all, one for each row or one for each column.
static form_t form_of(MlirValue tensor) {
  MlirOperation op = ir_producer(tensor);
  if (IR_EXISTS(ir_constant_of(tensor)) || ir_is(op, OP_TD_SPLAT)) return FORM_SCALAR;
  if (ir_is(op, OP_TD_RESHAPE) && form_of(ir_operand(op, 0)) == FORM_SCALAR) return FORM_SCALAR;
  if (!ir_is(op, OP_TD_BROADCAST)) return FORM_TILES;
  MlirType source = ir_type(ir_operand(op, 0));
  if (ir_element_count(source) == 1 || form_of(ir_operand(op, 0)) == FORM_SCALAR)
    return FORM_SCALAR;
  matrix_t from = matrix_of(source);
  matrix_t to = matrix_of(ir_type(tensor));
  // A strip that is one element thick along the broadcast's axis repeats nothing.
  if (!matrix_has_words(to) || ir_element_count(source) == to.rows * to.columns) return FORM_TILES;
  if (ir_size(source, matrix_long_axis(ir_type(tensor), ir_rank(source))) > 1)
    return from.rows == 1 ? FORM_PER_COLUMN : FORM_TILES;
  bool is_dense = from.rows == 1 || from.columns == from.pitch;
  return is_dense && ir_element_count(source) == to.rows ? FORM_PER_ROW : FORM_TILES;
}

// Instructions tell signed integers from unsigned ones by the tile's type.
static matrix_t as_unsigned(matrix_t matrix) {
  MlirContext context = mlirTypeGetContext(matrix.element);
  matrix.element = mlirIntegerTypeUnsignedGet(context, (unsigned)ir_bits(matrix.element));
  return matrix;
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
  tile_t tile = {buffer, offset, LAYOUT_ROWS, matrix.element, count, matrix.pitch};
  return view_static(b, tile, count, matrix.columns);
}

// Combines each row of the buffer `from` with its element of `column`. From 256 rows up, the
// vendor's library works in batches of 240 rows. If the last batch is short by fewer than 8 rows,
// it writes all 240 and so overruns `to`. Such a batch gets an instruction of its own.
static void combine_rows(bufferizer_t *z, instruction_t instruction, matrix_t matrix, MlirValue to,
                         MlirValue from, MlirValue column) {
  int64_t last_batch = matrix.rows % BATCH_ROWS;
  bool overruns = matrix.rows > MAX_REPEATS && last_batch > BATCH_ROWS - 8;
  int64_t step = overruns ? matrix.rows - last_batch : matrix.rows;
  for (int64_t first = 0; first < matrix.rows; first += step) {
    int64_t count = min64(step, matrix.rows - first);
    MlirValue source = view_rows(z->b, from, matrix, first, count);
    MlirValue values = view_column(z->b, column, matrix.element, first, count);
    MlirValue scratch = view_scratch(z, matrix.element, round_up(count, 8),
                                     ASCEND_BLOCK_BYTES / ir_element_bytes(matrix.element));
    PTO(z->b, instruction, view_rows(z->b, to, matrix, first, count), source, values, scratch);
  }
}

MlirValue vector_apply(bufferizer_t *z, matrix_t matrix, instruction_t instruction,
                       const char *mode, ir_values_t sources) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, matrix_bytes(matrix));
  ir_values_t arguments = IR_VALUES(view_matrix(z->b, buffer, matrix));
  VEC_FOR_EACH(source, sources) VEC_PUSH(z->arena, &arguments, source);
  pto_build(z->b, instruction, mode, arguments);
  return buffer;
}

static MlirValue constant_matrix(bufferizer_t *z, matrix_t matrix, MlirValue scalar) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, matrix_bytes(matrix));
  PTO(z->b, PTO_TEXPANDS, view_flat(z->b, buffer, matrix.element), scalar);
  return buffer;
}

static MlirValue number(ir_builder_t *b, MlirType element, int value) {
  return ir_is_float(element) ? ir_float(b, element, value) : ir_int(b, element, value);
}

// Fills a new buffer with a splat or a broadcast.
static MlirValue expand(bufferizer_t *z, MlirValue tensor, form_t form) {
  matrix_t matrix = matrix_of(ir_type(tensor));
  if (form == FORM_SCALAR) return constant_matrix(z, matrix, stored_scalar(z, tensor));
  // TROWEXPAND takes each row through the scalar unit; scaling a tile of ones does not.
  if (form == FORM_PER_ROW && ir_bits(matrix.element) == 32) {
    MlirValue column = repeated_by(z, tensor);
    MlirValue ones = constant_matrix(z, matrix, number(z->b, matrix.element, 1));
    combine_rows(z, PTO_TROWEXPANDMUL, matrix, ones, ones, column);
    return ones;
  }
  MlirValue source = form == FORM_PER_ROW
                         ? view_column(z->b, repeated_by(z, tensor), matrix.element, 0, matrix.rows)
                         : tile_of(z, ir_operand(ir_producer(tensor), 0));
  return vector_apply(z, matrix, form == FORM_PER_ROW ? PTO_TROWEXPAND : PTO_TCOLEXPAND, NULL,
                      IR_VALUES(source));
}

// The scalar unit writes the start of a range, and each instruction then doubles it. That is done
// once, before the loop over programs.
static MlirValue range_buffer(bufferizer_t *z, MlirValue range) {
  enum { WRITTEN_BY_ELEMENT = 64 };
  MlirValue buffer = {map_get(&z->ranges, ir_type(range).ptr)};
  if (IR_EXISTS(buffer)) return buffer;
  ir_builder_t outside = ir_builder_before(z->arena, z->programs);
  ir_builder_t *b = &outside;
  matrix_t line = matrix_of(ir_type(range));
  buffer = pto_buffer_for(&(bufferizer_t){z->arena, b}, ir_type(range));
  ir_loop_t loop = count_to(b, min64(line.columns, WRITTEN_BY_ELEMENT));
  element_set(b, buffer, ir_type(range), &(position_t){{loop.index}}, loop.index);
  count_end(b, loop);
  for (int64_t done = WRITTEN_BY_ELEMENT; done < line.columns; done *= 2) {
    int64_t count = min64(done, line.columns - done);
    MlirValue start = view_columns(b, buffer, line, 0, count);
    MlirValue step = ir_i32(b, done);
    PTO(b, PTO_TADDS, view_columns(b, buffer, line, done, count), start, step);
  }
  map_set(&z->ranges, ir_type(range).ptr, buffer.ptr);
  return buffer;
}

// Whether `op` leaves every element where it lies.
static bool keeps_layout(MlirOperation op) {
  if (ir_is(op, OP_UITOFP)) return ir_bits(ir_type(ir_operand(op, 0))) == 1;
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

// The instruction for `op` that takes `y` as the scalar, row or column that it repeats, if any.
static instruction_t broadcasting(op_t op, MlirValue y) {
  matrix_t matrix = matrix_of(ir_type(y));
  form_t form = form_of(y);
  bool too_large = matrix.rows > MAX_REPEATS || matrix.pitch > MAX_REPEAT_PITCH;
  if (form == FORM_TILES || (form == FORM_PER_COLUMN && too_large)) return PTO_NONE;
  return ascend_instruction_for(op, form, matrix.element);
}

// `op` on the contents of `buffer` and `y`.
static MlirValue combine_into(bufferizer_t *z, op_t op, MlirValue buffer, MlirValue y) {
  instruction_t instruction = broadcasting(op, y);
  form_t form = ascend_instructions[instruction].form;
  matrix_t matrix = matrix_of(ir_type(y));
  if (form == FORM_PER_ROW) {
    MlirValue column = repeated_by(z, y);
    MlirValue result = pto_buffer_for(z, ir_type(y));
    combine_rows(z, instruction, matrix, result, buffer, column);
    return result;
  }
  if (op == OP_SHRUI) matrix = as_unsigned(matrix);
  MlirValue left = view_matrix(z->b, buffer, matrix);
  if (form_of(y) == FORM_SCALAR && (op == OP_SUBF || op == OP_SUBI)) {
    MlirValue scalar = stored_scalar(z, y);
    MlirValue negated = ir_mul(z->b, scalar, number(z->b, matrix.element, -1));
    return vector_apply(z, matrix, PTO_TADDS, NULL, IR_VALUES(left, negated));
  }
  if (!instruction) instruction = ascend_instruction_for(op, FORM_TILES, matrix.element);
  if (form == FORM_PER_COLUMN) y = ir_operand(ir_producer(y), 0);
  MlirValue right = form == FORM_SCALAR ? stored_scalar(z, y) : tile_of(z, y);
  return vector_apply(z, matrix, instruction, NULL, IR_VALUES(left, right));
}

static MlirValue combine(bufferizer_t *z, op_t op, MlirValue x, MlirValue y) {
  instruction_t plain = ascend_instruction_for(op, FORM_TILES, matrix_of(ir_type(x)).element);
  // Of two broadcasts one must be filled in, which is quicker with whole rows.
  bool is_better =
      !broadcasting(op, y) || (form_of(x) == FORM_PER_ROW && form_of(y) == FORM_PER_COLUMN);
  bool swaps =
      (ascend_instructions[plain].rules & RULE_COMMUTES) && is_better && broadcasting(op, x);
  return combine_into(z, op, vector_buffer_of(z, swaps ? y : x), swaps ? x : y);
}

// On zeros and ones, `and` is a product, `or` a maximum, and `xor` is |x - y|.
static MlirValue combine_booleans(bufferizer_t *z, MlirOperation op) {
  op_t kind = ir_is(op, OP_ANDI) ? OP_MULF : OP_MAXIMUMF;
  if (ir_is(op, OP_XORI)) kind = OP_SUBF;
  MlirValue buffer = combine(z, kind, ir_operand(op, 0), ir_operand(op, 1));
  MlirValue tile = view_matrix(z->b, buffer, matrix_of(ir_type(ir_result(op, 0))));
  if (ir_is(op, OP_XORI)) PTO(z->b, PTO_TABS, tile, tile);
  return buffer;
}

// The vendor's TXOR takes four instructions. (x | y) - (x & y) takes three, and -1 - x two.
static MlirValue exclusive_or(bufferizer_t *z, MlirValue x, MlirValue y) {
  ir_builder_t *b = z->b;
  matrix_t matrix = matrix_of(ir_type(x));
  MlirValue left = tile_of(z, x);
  if (ir_equals_int(y, -1)) {
    MlirValue negated = vector_apply(z, matrix, PTO_TMULS, NULL, IR_VALUES(left, ir_i32(b, -1)));
    return combine_into(z, OP_ADDI, negated, y);
  }
  MlirValue right = tile_of(z, y);
  MlirValue either =
      view_matrix(b, vector_apply(z, matrix, PTO_TOR, NULL, IR_VALUES(left, right)), matrix);
  MlirValue both =
      view_matrix(b, vector_apply(z, matrix, PTO_TAND, NULL, IR_VALUES(left, right)), matrix);
  return vector_apply(z, matrix, PTO_TSUB, NULL, IR_VALUES(either, both));
}

// There is no integer comparison. But x < y exactly if max(x, y) - x is not zero, even if the
// difference wraps or is rounded to f32. So the result is min(|difference|, 1).
static MlirValue compare_integers(bufferizer_t *z, MlirOperation op) {
  ir_builder_t *b = z->b;
  int64_t predicate = ir_int_attr(op, "predicate", 0);
  bool swaps = predicate == IR_SGT || predicate == IR_SLE;
  MlirValue x = ir_operand(op, swaps);
  MlirValue y = ir_operand(op, !swaps);
  MlirValue larger = predicate > IR_NE ? combine(z, OP_MAXSI, y, x) : vector_buffer_of(z, y);
  MlirValue gap = view_matrix(b, combine_into(z, OP_SUBI, larger, x), matrix_of(ir_type(x)));
  matrix_t booleans = matrix_of(ir_type(ir_result(op, 0)));
  MlirValue buffer = vector_apply(z, booleans, PTO_TCVT, "RoundMode::CAST_RINT", IR_VALUES(gap));
  MlirValue tile = view_matrix(b, buffer, booleans);
  PTO(b, PTO_TABS, tile, tile);
  PTO(b, PTO_TMINS, tile, tile, number(b, booleans.element, 1));
  if (predicate == IR_EQ || predicate == IR_SLE || predicate == IR_SGE) {
    PTO(b, PTO_TADDS, tile, tile, number(b, booleans.element, -1));
    PTO(b, PTO_TABS, tile, tile);
  }
  return buffer;
}

// Comparisons and selects pay for each row, so they are given a matrix as one long row.
static matrix_t flattened(matrix_t matrix) {
  int64_t count = matrix.rows * matrix.pitch;
  return (matrix_t){matrix.element, 1, count, count};
}

// One bit for each element, as a comparison writes it and a select reads it.
typedef struct {
  MlirValue tile;
  bool negated;
} mask_t;

static mask_t mask_of(bufferizer_t *z, MlirValue booleans) {
  static const char *const modes[] = {"CmpMode::EQ", "CmpMode::GT", "CmpMode::GE", "CmpMode::LT",
                                      "CmpMode::LE"};
  ir_builder_t *b = z->b;
  matrix_t flat = flattened(matrix_of(ir_type(booleans)));
  MlirOperation compare = ir_producer_if(booleans, OP_CMPF);
  if (IR_EXISTS(compare)) flat.element = ir_element(ir_type(ir_operand(compare, 0)));
  int64_t predicate = ir_int_attr(compare, "predicate", IR_F_OGT);
  bool negated = predicate > IR_F_ORD;
  if (negated) predicate = IR_F_UNO - predicate;  // UNE is not OEQ, ULE is not OGT, and so on.
  MlirValue x = view_matrix(
      b, vector_buffer_of(z, IR_EXISTS(compare) ? ir_operand(compare, 0) : booleans), flat);
  MlirValue y = ir_zero(b, flat.element);
  bool by_scalar = !IR_EXISTS(compare) || form_of(ir_operand(compare, 1)) == FORM_SCALAR;
  if (IR_EXISTS(compare)) {
    y = ir_operand(compare, 1);
    y = by_scalar ? stored_scalar(z, y) : view_matrix(b, vector_buffer_of(z, y), flat);
  }
  int64_t bytes = flat.columns / 8;
  MlirType byte = mlirIntegerTypeUnsignedGet(b->context, 8);
  matrix_t packed = {byte, 1, bytes, round_up(bytes, ASCEND_BLOCK_BYTES)};
  MlirValue buffer = vector_apply(z, packed, by_scalar ? PTO_TCMPS : PTO_TCMP,
                                  modes[predicate - IR_F_OEQ], IR_VALUES(x, y));
  return (mask_t){view_matrix(b, buffer, packed), negated};
}

static MlirValue choose(bufferizer_t *z, mask_t bits, matrix_t matrix, MlirValue then,
                        MlirValue otherwise) {
  matrix_t flat = flattened(matrix);

  MlirValue set = view_matrix(z->b, bits.negated ? otherwise : then, flat);
  MlirValue clear = view_matrix(z->b, bits.negated ? then : otherwise, flat);
  MlirValue scratch = view_scratch(z, ir_int_type(z->b, 32), 1, 8);
  return vector_apply(z, flat, PTO_TSEL, NULL, IR_VALUES(bits.tile, set, clear, scratch));
}

static const char *rounding_of(MlirOperation op) {
  if (ir_is(op, OP_FLOOR)) return "RoundMode::CAST_FLOOR";
  if (ir_is(op, OP_ROUND)) return "RoundMode::CAST_ROUND";
  if (ir_is(op, OP_CEIL)) return "RoundMode::CAST_CEIL";
  if (IR_IS_ANY(op, OP_TRUNC, OP_FPTOSI, OP_FPTOUI) ||
      (ir_is(op, OP_TRUNCF) && narrow_rounds_toward_zero(op)))
    return "RoundMode::CAST_TRUNC";
  return ir_is(op, OP_EXTF) || converts_narrow_int(op) ? "RoundMode::CAST_NONE"
                                                       : "RoundMode::CAST_RINT";
}

static MlirValue apply_unary(bufferizer_t *z, MlirOperation op, MlirValue tile) {
  matrix_t matrix = matrix_of(ir_type(ir_result(op, 0)));
  instruction_t instruction = ascend_instruction_for(ir_kind(op), FORM_TILES, matrix.element);
  bool rounds = ascend_instructions[instruction].rules & RULE_ROUNDS;
  return vector_apply(z, matrix, instruction, rounds ? rounding_of(op) : NULL, IR_VALUES(tile));
}

static MlirValue convert_narrow_int(bufferizer_t *z, MlirOperation op) {
  matrix_t from = matrix_of(ir_type(ir_operand(op, 0)));
  matrix_t to = matrix_of(ir_type(ir_result(op, 0)));
  if (ir_is(op, OP_UITOFP)) from = as_unsigned(from);
  if (ir_is(op, OP_FPTOUI)) to = as_unsigned(to);
  MlirValue tile = view_matrix(z->b, vector_buffer_of(z, ir_operand(op, 0)), from);
  return vector_apply(z, to, PTO_TCVT, rounding_of(op), IR_VALUES(tile));
}

static MlirValue compute_elementwise(bufferizer_t *z, MlirOperation op) {
  MlirValue x = ir_operand(op, 0);
  MlirValue result = ir_result(op, 0);
  matrix_t matrix = matrix_of(ir_type(result));
  if (converts_narrow_int(op)) return convert_narrow_int(z, op);
  if (ir_is(op, OP_XORI) && ir_bits(ir_type(x)) == 32) return exclusive_or(z, x, ir_operand(op, 1));
  if (ir_operand_count(op) == 1) return apply_unary(z, op, tile_of(z, x));
  if (ir_is(op, OP_CMPI)) return compare_integers(z, op);
  if (ir_is(op, OP_CMPF)) {
    mask_t bits = mask_of(z, result);
    MlirValue ones = constant_matrix(z, matrix, number(z->b, matrix.element, 1));
    return choose(z, bits, matrix, ones, constant_matrix(z, matrix, ir_zero(z->b, matrix.element)));
  }
  if (!ir_is(op, OP_SELECT))
    return ir_bits(ir_type(x)) == 1 ? combine_booleans(z, op)
                                    : combine(z, ir_kind(op), x, ir_operand(op, 1));
  mask_t bits = mask_of(z, x);
  MlirValue then = vector_buffer_of(z, ir_operand(op, 1));
  return choose(z, bits, matrix, then, vector_buffer_of(z, ir_operand(op, 2)));
}

static bool expands(MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  return form_of(result) != FORM_TILES && matrix_has_words(matrix_of(ir_type(result))) &&
         !keeps_layout(op);
}

bool vector_leaves_to_scalar_unit(MlirOperation op) {
  if (ir_has(op, TRAIT_ELEMENTWISE)) return !vector_unit_has(op);
  return ir_has(op, TRAIT_REARRANGES) && !expands(op) && !keeps_layout(op) &&
         !vector_unit_rearranges(op);
}

MlirValue vector_compute(bufferizer_t *z, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  if (expands(op)) return expand(z, result, form_of(result));
  if (ir_is(op, OP_TD_RANGE)) return range_buffer(z, result);
  if (keeps_layout(op)) return vector_buffer_of(z, ir_operand(op, 0));
  if (vector_unit_rearranges(op)) return vector_rearrange(z, op);
  return vector_unit_has(op) ? compute_elementwise(z, op) : element_compute_all(z, result);
}

void bufferize_scalar_math(bufferizer_t *z, MlirOperation op) {
  if (!ir_has(op, TRAIT_MATH) || !vector_unit_has(op) || ir_is(op, OP_ABSF)) return;
  MlirType type = ir_type(ir_result(op, 0));
  matrix_t matrix = matrix_of(type);
  MlirValue source = view_matrix(z->b, constant_matrix(z, matrix, ir_operand(op, 0)), matrix);
  MlirValue buffer = apply_unary(z, op, source);
  mlirValueReplaceAllUsesOfWith(ir_result(op, 0), element_get(z->b, buffer, type, NULL));
}
