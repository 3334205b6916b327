#include "dialect/ir_build.h"

MlirValue ir_constant(ir_builder_t *b, MlirType type, MlirAttribute scalar) {
  MlirAttribute value = ir_rank(type) ? mlirDenseElementsAttrSplatGet(type, scalar) : scalar;
  return IR_CREATE_VALUE(b, OP_CONSTANT, IR_NONE, IR_TYPES(type), IR_ATTRS({"value", value}));
}

MlirValue ir_int(ir_builder_t *b, MlirType type, int64_t number) {
  return ir_constant(b, type, mlirIntegerAttrGet(ir_element(type), number));
}

MlirValue ir_float(ir_builder_t *b, MlirType type, double number) {
  return ir_constant(b, type, mlirFloatAttrDoubleGet(b->context, ir_element(type), number));
}

MlirValue ir_float_like(ir_builder_t *b, MlirValue x, double number) {
  return ir_float(b, ir_type(x), number);
}

MlirValue ir_zero(ir_builder_t *b, MlirType type) {
  if (ir_is_ptr(ir_element(type)))
    return ir_splat(b, ir_cast(b, OP_TD_PTR_CAST, ir_i64(b, 0), ir_element(type)), type);
  return ir_is_float(type) ? ir_float(b, type, 0) : ir_int(b, type, 0);
}

MlirValue ir_bool(ir_builder_t *b, bool truth) { return ir_int(b, ir_int_type(b, 1), truth); }
MlirValue ir_i32(ir_builder_t *b, int64_t number) { return ir_int(b, ir_int_type(b, 32), number); }
MlirValue ir_i64(ir_builder_t *b, int64_t number) { return ir_int(b, ir_int_type(b, 64), number); }

MlirValue ir_unary(ir_builder_t *b, op_t kind, MlirValue x) {
  return IR_CREATE_VALUE(b, kind, IR_VALUES(x), IR_TYPES(ir_type(x)));
}

MlirValue ir_binary(ir_builder_t *b, op_t kind, MlirValue x, MlirValue y) {
  return IR_CREATE_VALUE(b, kind, IR_VALUES(x, y), IR_TYPES(ir_type(x)));
}

MlirValue ir_binary_int(ir_builder_t *b, op_t kind, MlirValue x, int64_t y) {
  return ir_binary(b, kind, x, ir_int(b, ir_type(x), y));
}

MlirValue ir_fma(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z) {
  return IR_CREATE_VALUE(b, OP_FMA, IR_VALUES(x, y, z), IR_TYPES(ir_type(x)));
}

MlirValue ir_cast(ir_builder_t *b, op_t kind, MlirValue x, MlirType element) {
  MlirType type = ir_with_element(ir_type(x), element);
  return IR_SAME(type, ir_type(x)) ? x : IR_CREATE_VALUE(b, kind, IR_VALUES(x), IR_TYPES(type));
}

static MlirValue resize(ir_builder_t *b, op_t extension, MlirValue x, int bits) {
  return ir_cast(b, bits < ir_bits(ir_type(x)) ? OP_TRUNCI : extension, x, ir_int_type(b, bits));
}

MlirValue ir_resize_signed(ir_builder_t *b, MlirValue x, int bits) {
  int64_t number = 0;
  if (ir_bits(ir_type(x)) > 1 && ir_match_int(x, &number))
    return ir_int(b, ir_with_int_element(ir_type(x), bits), number);
  return resize(b, OP_EXTSI, x, bits);
}

MlirValue ir_resize_unsigned(ir_builder_t *b, MlirValue x, int bits) {
  return resize(b, OP_EXTUI, x, bits);
}

MlirValue ir_convert(ir_builder_t *b, MlirValue x, MlirType element) {
  MlirType from = ir_element(ir_type(x));
  if (IR_SAME(from, element)) return x;
  if (!ir_is_float(from))
    return ir_is_float(element) ? ir_cast(b, OP_SITOFP, x, element)
                                : ir_resize_signed(b, x, ir_bits(element));
  if (!ir_is_float(element)) return ir_cast(b, OP_FPTOSI, x, element);
  // arith cannot convert between floats of one width, such as f16 and bf16, so go through f32.
  if (ir_bits(from) == ir_bits(element)) x = ir_cast(b, OP_EXTF, x, ir_f32_type(b));
  bool widens = ir_bits(ir_type(x)) < ir_bits(element);
  return ir_cast(b, widens ? OP_EXTF : OP_TRUNCF, x, element);
}

MlirValue ir_bitcast(ir_builder_t *b, MlirValue x, MlirType element) {
  return ir_cast(b, OP_BITCAST, x, element);
}

MlirValue ir_as_f32(ir_builder_t *b, MlirValue bits) { return ir_bitcast(b, bits, ir_f32_type(b)); }

MlirValue ir_as_int(ir_builder_t *b, MlirValue x) {
  return ir_bitcast(b, x, ir_int_type(b, ir_bits(ir_type(x))));
}

// Unsigned, so that folding wraps as the ops do.
static bool match_both(MlirValue x, MlirValue y, uint64_t out_numbers[2]) {
  return ir_match_int(x, (int64_t *)&out_numbers[0]) && ir_match_int(y, (int64_t *)&out_numbers[1]);
}

MlirValue ir_add(ir_builder_t *b, MlirValue x, MlirValue y) {
  uint64_t known[2];
  if (ir_is_float(ir_type(x))) return ir_binary(b, OP_ADDF, x, y);
  if (ir_equals_int(x, 0)) return y;
  if (ir_equals_int(y, 0)) return x;
  if (match_both(x, y, known)) return ir_int(b, ir_type(x), (int64_t)(known[0] + known[1]));
  return ir_binary(b, OP_ADDI, x, y);
}

MlirValue ir_sub(ir_builder_t *b, MlirValue x, MlirValue y) {
  uint64_t known[2];
  if (ir_is_float(ir_type(x))) return ir_binary(b, OP_SUBF, x, y);
  if (ir_equals_int(y, 0)) return x;
  if (match_both(x, y, known)) return ir_int(b, ir_type(x), (int64_t)(known[0] - known[1]));
  return ir_binary(b, OP_SUBI, x, y);
}

MlirValue ir_mul(ir_builder_t *b, MlirValue x, MlirValue y) {
  uint64_t known[2];
  if (ir_is_float(ir_type(x))) return ir_binary(b, OP_MULF, x, y);
  if (ir_equals_int(x, 1) || ir_equals_int(y, 0)) return y;
  if (ir_equals_int(y, 1) || ir_equals_int(x, 0)) return x;
  if (match_both(x, y, known)) return ir_int(b, ir_type(x), (int64_t)(known[0] * known[1]));
  return ir_binary(b, OP_MULI, x, y);
}

MlirValue ir_add_int(ir_builder_t *b, MlirValue x, int64_t y) {
  return y == 0 ? x : ir_add(b, x, ir_int(b, ir_type(x), y));
}

MlirValue ir_mul_int(ir_builder_t *b, MlirValue x, int64_t y) {
  return y == 1 ? x : ir_mul(b, x, ir_int(b, ir_type(x), y));
}

static bool is_all_ones(MlirValue x) { return ir_equals_int(x, ir_bits(ir_type(x)) == 1 ? 1 : -1); }

MlirValue ir_and(ir_builder_t *b, MlirValue x, MlirValue y) {
  if (is_all_ones(x) || ir_equals_int(y, 0)) return y;
  if (is_all_ones(y) || ir_equals_int(x, 0)) return x;
  return ir_binary(b, OP_ANDI, x, y);
}

MlirValue ir_or(ir_builder_t *b, MlirValue x, MlirValue y) {
  if (ir_equals_int(x, 0) || is_all_ones(y)) return y;
  if (ir_equals_int(y, 0) || is_all_ones(x)) return x;
  return ir_binary(b, OP_ORI, x, y);
}

MlirValue ir_not(ir_builder_t *b, MlirValue x) { return ir_binary_int(b, OP_XORI, x, -1); }

MlirValue ir_clamp(ir_builder_t *b, MlirValue x, MlirValue low, MlirValue high) {
  int64_t number = 0;
  uint64_t limits[2];
  if (ir_match_int(x, &number) && match_both(low, high, limits))
    return ir_int(b, ir_type(x), min64(max64(number, (int64_t)limits[0]), (int64_t)limits[1]));
  return ir_binary(b, OP_MINSI, ir_binary(b, OP_MAXSI, x, low), high);
}

static MlirValue compare(ir_builder_t *b, op_t kind, int predicate, MlirValue x, MlirValue y) {
  return IR_CREATE_VALUE(b, kind, IR_VALUES(x, y), IR_TYPES(ir_with_int_element(ir_type(x), 1)),
                         IR_ATTRS({"predicate", ir_i64_attr(b, predicate)}));
}

MlirValue ir_cmpi(ir_builder_t *b, ir_int_predicate_t predicate, MlirValue x, MlirValue y) {
  return compare(b, OP_CMPI, (int)predicate, x, y);
}

MlirValue ir_cmpi_int(ir_builder_t *b, ir_int_predicate_t predicate, MlirValue x, int64_t y) {
  return ir_cmpi(b, predicate, x, ir_int(b, ir_type(x), y));
}

MlirValue ir_cmpf(ir_builder_t *b, ir_float_predicate_t predicate, MlirValue x, MlirValue y) {
  return compare(b, OP_CMPF, (int)predicate, x, y);
}

MlirValue ir_select(ir_builder_t *b, MlirValue condition, MlirValue then, MlirValue otherwise) {
  int64_t truth = 0;
  if (ir_match_int(condition, &truth)) return truth ? then : otherwise;
  return IR_CREATE_VALUE(b, OP_SELECT, IR_VALUES(condition, then, otherwise),
                         IR_TYPES(ir_type(then)));
}

ir_values_t ir_select_each(ir_builder_t *b, MlirValue condition, ir_values_t then,
                           ir_values_t otherwise) {
  ir_values_t chosen = {0};
  for (int i = 0; i < then.count; ++i)
    VEC_PUSH(b->arena, &chosen, ir_select(b, condition, then.at[i], otherwise.at[i]));
  return chosen;
}

bool ir_allows_contraction(ir_builder_t *b, MlirOperation op) {
  return IR_SAME(ir_attr(op, "fastmath"), ir_parse_attr(b, "#arith.fastmath<contract>"));
}

void ir_allow_contraction(ir_builder_t *b, MlirValue x) {
  ir_set_attr(ir_producer(x), "fastmath", ir_parse_attr(b, "#arith.fastmath<contract>"));
}
