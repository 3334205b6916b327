// Turns a call's operands into what its rule needs: conversion, promotion and broadcasting.
#include <inttypes.h>

#include "base/dtype.h"
#include "dialect/builder/builder.h"

static MlirType dtype_type(const ir_builder_t *b, td_dtype_t dtype) {
  switch (dtype) {
    case TD_DTYPE_I1: return ir_int_type(b, 1);
    case TD_DTYPE_F8E4M3: return mlirFloat8E4M3FNTypeGet(b->context);
    case TD_DTYPE_F8E5M2: return mlirFloat8E5M2TypeGet(b->context);
    case TD_DTYPE_F8E4M3FNUZ: return mlirFloat8E4M3FNUZTypeGet(b->context);
    case TD_DTYPE_F8E5M2FNUZ: return mlirFloat8E5M2FNUZTypeGet(b->context);
    case TD_DTYPE_F16: return mlirF16TypeGet(b->context);
    case TD_DTYPE_BF16: return mlirBF16TypeGet(b->context);
    case TD_DTYPE_F32: return mlirF32TypeGet(b->context);
    case TD_DTYPE_F64: return mlirF64TypeGet(b->context);
    default: return ir_int_type(b, 8 << (dtype - TD_DTYPE_I8));
  }
}

static bool is_number(MlirType type) { return ir_is_int(type) || ir_is_float(type); }

// As a signed or an unsigned integer.
static bool fits(int64_t number, int bits) {
  return bits >= 64 || (number >= -(INT64_C(1) << (bits - 1)) && number < INT64_C(1) << bits);
}

MlirValue builder_value(const call_t *call, int index) {
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  td_value_t x = call->operands[index];
  if (x.kind == TD_VALUE_BUILT && x.as.built) return (MlirValue){x.as.built};
  if (x.kind == TD_VALUE_REAL) return ir_float(call->ir, ir_f32_type(call->ir), x.as.real);
  if (x.kind != TD_VALUE_INTEGER)
    return builder_fail(call->builder, "operand %d is not a value", index + 1);
  bool is_narrow = x.as.integer >= INT32_MIN && x.as.integer <= INT32_MAX;
  return is_narrow ? ir_i32(call->ir, x.as.integer) : ir_i64(call->ir, x.as.integer);
}

int64_t builder_integer(const call_t *call, int index, int64_t min, int64_t max) {
  td_value_t x = call->operands[index];
  if (x.kind == TD_VALUE_INTEGER && x.as.integer >= min && x.as.integer <= max) return x.as.integer;
  builder_fail(call->builder, "operand %d must be a C integer from %" PRId64 " to %" PRId64,
               index + 1, min, max);
  return min;
}

const char *builder_text(const call_t *call, int index) {
  td_value_t x = call->operands[index];
  if (x.kind == TD_VALUE_TEXT && x.as.text) return x.as.text;
  builder_fail(call->builder, "operand %d must be a string", index + 1);
  return "";
}

MlirType builder_dtype(const call_t *call, int index) {
  return dtype_type(call->ir, (td_dtype_t)builder_integer(call, index, TD_DTYPE_I1, DTYPE_LAST));
}

ir_shape_t builder_sizes(const call_t *call, int first) {
  ir_shape_t shape = {call->count - first};
  int64_t max_size = INT32_MAX;
  for (int axis = 0; axis < shape.rank; ++axis) {
    shape.size[axis] = builder_integer(call, first + axis, 1, max_size);
    max_size /= shape.size[axis];
  }
  return shape;
}

static bool is_built(const call_t *call, int index) {
  return call->operands[index].kind == TD_VALUE_BUILT;
}

static MlirType promote(const ir_builder_t *b, MlirType x, MlirType y) {
  if (!IR_EXISTS(x) || IR_SAME(x, y) || !is_number(y)) return y;
  if (!is_number(x)) return x;
  if (ir_is_float(x) != ir_is_float(y)) return ir_is_float(x) ? x : y;
  if (ir_bits(x) == ir_bits(y)) return ir_f32_type(b);  // Such as f16 and bf16.
  return ir_bits(x) > ir_bits(y) ? x : y;
}

MlirType builder_common_element(const call_t *call, int first, int count) {
  MlirType common = {NULL};
  bool has_real = false;
  for (int i = first; i < first + count; ++i) {
    has_real |= call->operands[i].kind == TD_VALUE_REAL;
    MlirValue value = is_built(call, i) ? builder_value(call, i) : IR_NO_VALUE;
    if (IR_EXISTS(value)) common = promote(call->ir, common, ir_element(ir_type(value)));
  }
  if (!IR_EXISTS(common)) common = ir_int_type(call->ir, 32);
  return has_real && ir_is_int(common) ? ir_f32_type(call->ir) : common;
}

// As in NumPy, the last axes are aligned. Sizes that do not match are left for broadcast() to
// report.
static ir_shape_t broadcast_shape(ir_shape_t x, ir_shape_t y) {
  ir_shape_t longer = x.rank > y.rank ? x : y;
  for (int back = 1; back <= min64(x.rank, y.rank); ++back)
    longer.size[longer.rank - back] = max64(x.size[x.rank - back], y.size[y.rank - back]);
  return longer;
}

ir_shape_t builder_common_shape(const call_t *call, int first, int count) {
  ir_shape_t common = {0};
  for (int i = first; i < first + count; ++i) {
    MlirValue value = is_built(call, i) ? builder_value(call, i) : IR_NO_VALUE;
    if (IR_EXISTS(value)) common = broadcast_shape(common, ir_shape(ir_type(value)));
  }
  return common;
}

static MlirValue cannot(const call_t *call, const char *verb, MlirValue x, MlirType type) {
  arena_t *arena = call->ir->arena;
  return builder_fail(call->builder, "cannot %s %s to %s", verb, ir_type_text(arena, ir_type(x)),
                      ir_type_text(arena, type));
}

static MlirValue broadcast(const call_t *call, MlirValue x, ir_shape_t shape) {
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(x)));
  int missing = shape.rank - ir_rank(ir_type(x));
  if (missing == shape.rank) return ir_splat(call->ir, x, type);
  if (missing < 0) return cannot(call, "broadcast", x, type);
  ir_shape_t aligned = {shape.rank};
  for (int axis = 0; axis < shape.rank; ++axis) {
    int64_t size = axis < missing ? 1 : ir_size(ir_type(x), axis - missing);
    if (size != 1 && size != shape.size[axis]) return cannot(call, "broadcast", x, type);
    aligned.size[axis] = size;
  }
  return ir_broadcast(call->ir, ir_reshape(call->ir, x, aligned), shape);
}

static MlirValue convert(const call_t *call, MlirValue x, MlirType element) {
  ir_builder_t *b = call->ir;
  MlirType from = ir_type(x);
  if (IR_SAME(ir_element(from), element)) return x;
  if (!is_number(from) || !is_number(element)) return cannot(call, "convert", x, element);
  if (ir_bits(element) == 1) {
    MlirValue zero = ir_zero(b, from);
    return ir_is_float(from) ? ir_cmpf(b, IR_F_UNE, x, zero) : ir_cmpi(b, IR_NE, x, zero);
  }
  if (ir_bits(from) > 1) return ir_convert(b, x, element);
  return ir_is_float(element) ? ir_cast(b, OP_UITOFP, x, element)
                              : ir_resize_unsigned(b, x, ir_bits(element));
}

MlirValue builder_value_as(const call_t *call, int index, ir_shape_t shape, MlirType element) {
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  td_value_t x = call->operands[index];
  MlirType type = ir_tensor_type(shape, element);
  if (x.kind == TD_VALUE_REAL && ir_is_float(element)) return ir_float(call->ir, type, x.as.real);
  if (x.kind == TD_VALUE_INTEGER && ir_is_float(element))
    return ir_float(call->ir, type, (double)x.as.integer);
  if (x.kind == TD_VALUE_INTEGER && ir_is_int(element)) {
    if (fits(x.as.integer, ir_bits(element))) return ir_int(call->ir, type, x.as.integer);
    return builder_fail(call->builder, "%" PRId64 " does not fit in i%d", x.as.integer,
                        ir_bits(element));
  }
  MlirValue value = builder_value(call, index);
  if (IR_EXISTS(value)) value = convert(call, value, element);
  return IR_EXISTS(value) ? broadcast(call, value, shape) : value;
}

MlirValue builder_index(const call_t *call, int index, int bits) {
  MlirType own = builder_common_element(call, index, 1);
  if (!ir_is_int(own) || ir_bits(own) > bits)
    return builder_fail(call->builder, "operand %d must be an integer of at most %d bits",
                        index + 1, bits);
  return builder_value_as(call, index, (ir_shape_t){0}, ir_int_type(call->ir, bits));
}

MlirValue builder_mask(const call_t *call, int index, ir_shape_t shape) {
  MlirType truth = ir_int_type(call->ir, 1);
  if (!IR_SAME(builder_common_element(call, index, 1), truth))
    return builder_fail(call->builder, "operand %d must be a truth value (i1)", index + 1);
  return builder_value_as(call, index, shape, truth);
}
