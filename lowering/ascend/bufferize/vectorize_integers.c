// Integer arithmetic in terms of what the vector unit has for i32: sums, products, signed maxima,
// minima and comparisons, bitwise logic, and right shifts by one amount for all elements.
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/bufferize/vectorize.h"

static bool is_narrow_int(MlirType type) {
  return ir_is_int(type) && (ir_bits(type) == 8 || ir_bits(type) == 16);
}

// Conversions. Narrow integers reach i32 through a float that holds them exactly.

static MlirValue widen(ir_builder_t *b, MlirValue x, bool is_signed) {
  MlirType i32 = ir_int_type(b, 32);
  if (ir_bits(ir_type(x)) == 8) {
    x = ir_cast(b, is_signed ? OP_SITOFP : OP_UITOFP, x, mlirF16TypeGet(b->context));
    return ir_cast(b, OP_FPTOSI, x, i32);
  }
  x = ir_cast(b, OP_FPTOSI, ir_cast(b, OP_SITOFP, x, ir_f32_type(b)), i32);
  return is_signed ? x : ir_binary_int(b, OP_ANDI, x, UINT16_MAX);
}

static MlirValue low_byte(ir_builder_t *b, MlirValue word) {
  MlirValue byte = ir_convert(b, ir_binary_int(b, OP_ANDI, word, UINT8_MAX), ir_f32_type(b));
  return ir_cast(b, OP_FPTOUI, ir_convert(b, byte, mlirF16TypeGet(b->context)), ir_int_type(b, 8));
}

static MlirValue resize(ir_builder_t *b, MlirOperation op, MlirValue x, int from, int to) {
  bool is_signed = ir_is(op, OP_EXTSI);
  if (from == 1) {
    x = ir_resize_unsigned(b, x, 32);
    return ir_resize_unsigned(b, is_signed ? ir_mul_int(b, x, -1) : x, to);
  }
  if (from < 32) return ir_resize_unsigned(b, widen(b, x, is_signed), to);
  return to == 8 ? low_byte(b, x) : ir_cmpi_int(b, IR_NE, ir_binary_int(b, OP_ANDI, x, 1), 0);
}

// Both halves convert exactly, so only their sum is rounded.
static MlirValue unsigned_to_f32(ir_builder_t *b, MlirValue x) {
  MlirValue high = ir_convert(b, ir_binary_int(b, OP_SHRUI, x, 16), ir_f32_type(b));
  MlirValue low = ir_convert(b, ir_binary_int(b, OP_ANDI, x, UINT16_MAX), ir_f32_type(b));
  return ir_add(b, ir_mul(b, high, ir_float_like(b, high, 0x1p16)), low);
}

// The low 32 bits of sums and products need only the low 32 bits of their operands. Null if `wide`
// is made by other ops, or by too many.
static MlirValue low_word(ir_builder_t *b, MlirValue wide, int *budget) {
  MlirOperation op = ir_producer(wide);
  MlirType type = ir_with_int_element(ir_type(wide), 32);
  MlirValue scalar = scalar_filling(b, wide);
  if (IR_EXISTS(scalar)) return ir_splat(b, ir_resize_signed(b, scalar, 32), type);
  if (IR_IS_ANY(op, OP_EXTSI, OP_EXTUI) && ir_bits(ir_type(ir_operand(op, 0))) <= 32)
    return ir_cast(b, ir_kind(op), ir_operand(op, 0), ir_element(type));
  if (--*budget < 0 || !IR_IS_ANY(op, OP_ADDI, OP_SUBI, OP_MULI, OP_TD_BROADCAST, OP_TD_RESHAPE))
    return IR_NO_VALUE;
  ir_values_t operands = ir_operands(b->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    operands.at[i] = low_word(b, operands.at[i], budget);
    if (!IR_EXISTS(operands.at[i])) return IR_NO_VALUE;
  }
  return IR_CREATE_VALUE(b, ir_kind(op), operands, IR_TYPES(type));
}

static MlirValue convert(ir_builder_t *b, MlirOperation op, MlirValue x, MlirType to) {
  enum { MOST_WIDE_OPS = 24 };
  int from = ir_bits(ir_type(x));
  if (ir_is(op, OP_TRUNCI) && from == 64 && ir_bits(to) == 32)
    return low_word(b, x, &(int){MOST_WIDE_OPS});
  if (from == 64 || ir_bits(to) == 64) return IR_NO_VALUE;
  if (ir_has(op, TRAIT_RESIZES)) return resize(b, op, x, from, ir_bits(to));
  if (IR_IS_ANY(op, OP_FPTOSI, OP_FPTOUI)) {
    if (ir_bits(to) == 32) return IR_NO_VALUE;
    return ir_resize_unsigned(b, ir_convert(b, x, ir_int_type(b, 32)), ir_bits(to));
  }
  if (from == 32) return unsigned_to_f32(b, x);
  x = ir_is(op, OP_SITOFP) ? ir_resize_signed(b, x, 32) : ir_resize_unsigned(b, x, 32);
  return ir_convert(b, x, to);
}

// Arithmetic.

static bool has_signed_operands(MlirOperation op) {
  if (ir_is(op, OP_CMPI)) return ir_int_attr(op, "predicate", 0) <= IR_SGE;
  return !IR_IS_ANY(op, OP_SHRUI, OP_MINUI, OP_MAXUI, OP_DIVUI, OP_REMUI);
}

// Applies `change` to the scalar that fills `x`, if one does, so that the result is a splat too.
static MlirValue keeping_splat(ir_builder_t *b, MlirValue x,
                               MlirValue (*change)(ir_builder_t *, MlirValue)) {
  MlirValue scalar = scalar_filling(b, x);
  return IR_EXISTS(scalar) ? ir_splat(b, change(b, scalar), ir_type(x)) : change(b, x);
}

static MlirValue signed_word(ir_builder_t *b, MlirValue x) {
  return ir_resize_signed(b, ir_as_int(b, x), 32);
}

static MlirValue unsigned_word(ir_builder_t *b, MlirValue x) {
  return ir_resize_unsigned(b, x, 32);
}

// Turns the order of unsigned numbers into that of signed ones, and back.
static MlirValue flip_sign(ir_builder_t *b, MlirValue x) { return ir_add_int(b, x, INT32_MIN); }

static MlirValue compute_in_words(ir_builder_t *b, MlirOperation op) {
  ir_values_t operands = ir_operands(b->arena, op);
  for (int i = ir_is(op, OP_SELECT); i < operands.count; ++i)
    operands.at[i] =
        keeping_splat(b, operands.at[i], has_signed_operands(op) ? signed_word : unsigned_word);
  MlirType type = ir_type(ir_result(op, 0));
  MlirType wide = ir_is(op, OP_CMPI) ? type : ir_with_int_element(type, 32);
  MlirValue result = ir_result(ir_repeat(b, op, operands, IR_TYPES(wide)), 0);
  return ir_bitcast(b, ir_resize_unsigned(b, result, ir_bits(type)), ir_element(type));
}

static MlirValue in_signed_order(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  x = keeping_splat(b, x, flip_sign);
  y = keeping_splat(b, y, flip_sign);
  if (ir_is(op, OP_CMPI))
    return ir_cmpi(b, ir_int_attr(op, "predicate", 0) - (IR_ULT - IR_SLT), x, y);
  return flip_sign(b, ir_binary(b, ir_is(op, OP_MINUI) ? OP_MINSI : OP_MAXSI, x, y));
}

// A left shift is a product. Amounts that differ are applied one bit at a time.
static MlirValue shift(ir_builder_t *b, op_t kind, MlirValue x, MlirValue amounts) {
  MlirValue amount = scalar_filling(b, amounts);
  if (IR_EXISTS(amount) && kind == OP_SHLI)
    return ir_mul(b, x, ir_splat(b, ir_binary(b, OP_SHLI, ir_i32(b, 1), amount), ir_type(x)));
  for (int bit = 0; bit < 5; ++bit) {
    MlirValue on_top = ir_binary_int(b, OP_SHLI, amounts, 31 - bit);
    MlirValue wanted = ir_binary_int(b, OP_SHRSI, on_top, 31);
    x = ir_add(b, x, ir_and(b, ir_sub(b, ir_binary_int(b, kind, x, 1 << bit), x), wanted));
  }
  return x;
}

// Null unless `divisor` is a constant power of two.
static MlirValue divide(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue divisor) {
  int64_t size = 0;
  if (!ir_match_int(divisor, &size) || size <= 0 || (size & (size - 1))) return IR_NO_VALUE;
  int bits = __builtin_ctzll((uint64_t)size);
  if (ir_is(op, OP_DIVUI)) return ir_binary_int(b, OP_SHRUI, x, bits);
  if (ir_is(op, OP_REMUI)) return ir_binary_int(b, OP_ANDI, x, size - 1);
  // A shift rounds down, so a negative number is first raised by size - 1.
  MlirValue raised = ir_add(b, x, ir_mul_int(b, ir_binary_int(b, OP_SHRSI, x, 31), 1 - size));
  MlirValue quotient = ir_binary_int(b, OP_SHRSI, raised, bits);
  return ir_is(op, OP_DIVSI) ? quotient : ir_sub(b, x, ir_mul_int(b, quotient, size));
}

// select(x < limit, value, 0), as in dropout, needs no comparison: x clamped to [limit - 1, limit],
// less the limit, has all bits set or none. Null for any other select.
static MlirValue keep_below_limit(ir_builder_t *b, MlirOperation select) {
  MlirOperation test = ir_producer_if(ir_operand(select, 0), OP_CMPI);
  MlirValue value = ir_operand(select, 1);
  MlirAttribute other = ir_constant_of(ir_operand(select, 2));
  if (!IR_EXISTS(test) || ir_int_attr(test, "predicate", 0) != IR_SLT ||
      ir_bits(ir_type(ir_operand(test, 0))) != 32 || ir_bits(ir_type(value)) != 32 ||
      !IR_EXISTS(other) || !IR_EXISTS(scalar_filling(b, ir_operand(test, 1))) ||
      !ir_equals_int(window_is_zero(b, ir_operand(select, 2)), 1))
    return IR_NO_VALUE;
  MlirValue x = ir_operand(test, 0);
  MlirValue limit = ir_operand(test, 1);
  MlirValue below = ir_binary_int(b, OP_MAXSI, scalar_filling(b, limit), INT32_MIN + 1);
  below = ir_splat(b, ir_add_int(b, below, -1), ir_type(x));
  MlirValue clamped = ir_binary(b, OP_MINSI, ir_binary(b, OP_MAXSI, x, below), limit);
  MlirValue kept = ir_and(b, ir_as_int(b, value), ir_sub(b, clamped, limit));
  return ir_bitcast(b, kept, ir_element(ir_type(value)));
}

static MlirValue compare_booleans(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  int64_t predicate = ir_int_attr(op, "predicate", 0);
  if (predicate > IR_NE) return compute_in_words(b, op);
  MlirValue differ = ir_binary(b, OP_XORI, x, y);
  return predicate == IR_NE ? differ : ir_not(b, differ);
}

static MlirValue copy_sign(ir_builder_t *b, MlirValue x, MlirValue sign) {
  MlirValue size = ir_as_int(b, ir_unary(b, OP_ABSF, x));
  return ir_as_f32(b, ir_or(b, size, ir_binary_int(b, OP_ANDI, ir_as_int(b, sign), INT32_MIN)));
}

MlirValue vectorize_integers(ir_builder_t *b, MlirOperation op) {
  if (vector_unit_has(op)) return ir_is(op, OP_SELECT) ? keep_below_limit(b, op) : IR_NO_VALUE;
  MlirValue x = ir_operand(op, 0);
  MlirValue y = ir_operand(op, 1);
  MlirType result = ir_element(ir_type(ir_result(op, 0)));
  if (ir_has(op, TRAIT_RESIZES) || IR_IS_ANY(op, OP_SITOFP, OP_UITOFP, OP_FPTOSI, OP_FPTOUI))
    return convert(b, op, x, result);
  if (ir_is(op, OP_COPYSIGN)) return copy_sign(b, x, y);
  if (ir_is(op, OP_SELECT) ? ir_bits(result) == 8 : is_narrow_int(ir_type(x)))
    return compute_in_words(b, op);
  if (ir_is(op, OP_CMPI) && ir_bits(ir_type(x)) == 1) return compare_booleans(b, op, x, y);
  if (!ir_is_int(ir_type(x)) || ir_bits(ir_type(x)) != 32) return IR_NO_VALUE;
  if (IR_IS_ANY(op, OP_CMPI, OP_MINUI, OP_MAXUI)) return in_signed_order(b, op, x, y);
  if (IR_IS_ANY(op, OP_SHLI, OP_SHRSI, OP_SHRUI)) return shift(b, ir_kind(op), x, y);
  return ir_has(op, TRAIT_DIVISION) ? divide(b, op, x, y) : IR_NO_VALUE;
}

// TGATHER looks up a vector in a vector, so both are flattened.
MlirValue vectorize_take(ir_builder_t *b, MlirOperation take) {
  MlirValue table = ir_operand(take, 0);
  MlirValue indices = ir_operand(take, 1);
  MlirType type = ir_type(ir_result(take, 0));
  if (vector_unit_rearranges(take) || !matrix_is_dense_words(ir_type(table)) ||
      !matrix_is_dense_words(type) || ir_bits(ir_type(indices)) > 32)
    return IR_NO_VALUE;
  MlirValue flat = ir_zero(b, ir_with_int_element(type, 32));
  int64_t stride = 1;
  for (int axis = ir_rank(type) - 1; axis >= 0; stride *= ir_size(ir_type(table), axis--)) {
    MlirValue offsets = IR_NO_VALUE;
    if (axis == ir_int_attr(take, "axis", 0)) {
      offsets = ir_mul_int(b, ir_resize_unsigned(b, indices, 32), stride);
    } else {
      offsets = ir_spread(b, ir_mul_int(b, ir_range(b, ir_size(type, axis)), stride), axis, type);
    }
    flat = ir_add(b, flat, offsets);
  }
  ir_shape_t line = {1, {ir_element_count(type)}};
  table = ir_reshape(b, table, (ir_shape_t){1, {stride}});
  return ir_reshape(b, ir_take(b, table, ir_reshape(b, flat, line), 0), ir_shape(type));
}
