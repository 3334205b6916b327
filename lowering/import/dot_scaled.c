// td-import's rule for tt.dot_scaled, a dot of microscaled (MX) numbers. Each factor is decoded
// and scaled, so that targets see a plain dot:
//
//   tt.dot_scaled %a scale %s, %b, %acc    ->    %x = <%a as f32, two for each byte of e2m1>
//       lhs = e2m1 rhs = bf16                    %y = <2^(%s - 127), repeated for its group>
//                                                %p = arith.mulf %x, %y
//                                                %q = arith.truncf %p : f32 to bf16
//                                                td.dot %q, %b, %acc
#include <math.h>

#include "lowering/import/import.h"
#include "lowering/limits.h"

enum { F32_MANTISSA_BITS = 23, F32_BIAS = 127 };

typedef struct {
  const char *name;
  MlirType (*type)(MlirContext context);  // NULL for the formats that Triton itself refuses.
} format_t;

// In the order of Tt_ScaledType.
static const format_t FORMATS[] = {
    {"e4m3", mlirFloat8E4M3FNTypeGet},
    {"e5m2", mlirFloat8E5M2TypeGet},
    {"e2m3"},
    {"e3m2"},
    {"e2m1", mlirFloat4E2M1FNTypeGet},
    {"bf16", mlirBF16TypeGet},
    {"fp16", mlirF16TypeGet},
};

typedef struct {
  const char *name;  // "lhs" or "rhs".
  const format_t *format;
  MlirValue numbers;
  MlirValue scales;  // [batch, M or N, groups], for either factor. Null if there are none.
  int k_axis, other_axis;
  int packed_axis;  // Along this one, a byte holds two e2m1 numbers.
} factor_t;

static factor_t factor_of(import_t *import, MlirOperation op, bool is_rhs) {
  enum { FIRST_SCALE = 3 };
  int rank = ir_rank(import_result_type(op));
  factor_t f = {is_rhs ? "rhs" : "lhs",
                &FORMATS[ir_int_attr(op, is_rhs ? "b_elem_type" : "a_elem_type", 0)],
                import_operand(import, op, is_rhs), .k_axis = rank - 1 - is_rhs,
                .other_axis = rank - 2 + is_rhs};
  if (ir_array_at(ir_attr(op, "operandSegmentSizes"), FIRST_SCALE + is_rhs))
    f.scales = import_operand(import, op, is_rhs ? ir_operand_count(op) - 1 : FIRST_SCALE);
  bool is_packed_along_k = ir_int_attr(op, is_rhs ? "rhs_k_pack" : "lhs_k_pack", true);
  f.packed_axis = is_packed_along_k ? f.k_axis : f.other_axis;
  return f;
}

// Gives `axis` of `x` a new neighbour of size 1, after it.
static MlirValue with_unit_axis(ir_builder_t *b, MlirValue x, int axis) {
  ir_shape_t shape = ir_shape(ir_type(x));
  for (int i = shape.rank++; i > axis + 1; --i) shape.size[i] = shape.size[i - 1];
  shape.size[axis + 1] = 1;
  return ir_reshape(b, x, shape);
}

// The codes 0 to 7 stand for 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and 8 is the sign. From 2 on, a code is
// the top of an f32 whose exponent has a bias of 1.
static MlirValue e2m1_in_f32(ir_builder_t *b, MlirValue codes) {
  MlirValue word = ir_resize_unsigned(b, codes, 32);
  MlirValue code = ir_binary_int(b, OP_ANDI, word, 7);
  MlirValue normal = ir_add_int(b, ir_binary_int(b, OP_SHLI, code, F32_MANTISSA_BITS - 1),
                                (F32_BIAS - 1) << F32_MANTISSA_BITS);
  MlirValue subnormal = ir_binary_int(b, OP_MULI, code, (F32_BIAS - 1) << F32_MANTISSA_BITS);
  MlirValue size = ir_select(b, ir_cmpi_int(b, IR_SLT, code, 2), subnormal, normal);
  return ir_as_f32(b, ir_or(b, size, ir_binary_int(b, OP_SHLI, ir_sub(b, word, code), 28)));
}

// The numbers that `f` stands for, of `shape`. In a byte of e2m1 the low half comes first.
static MlirValue decoded(ir_builder_t *b, const factor_t *f, MlirType format, ir_shape_t shape) {
  if (ir_is_float(ir_type(f->numbers))) return f->numbers;
  if (ir_bits(format) >= 8) return ir_bitcast(b, f->numbers, format);
  MlirValue bytes = with_unit_axis(b, f->numbers, f->packed_axis);
  MlirValue low = ir_binary_int(b, OP_ANDI, bytes, 15);
  MlirValue pairs = ir_concat(b, low, ir_binary_int(b, OP_SHRUI, bytes, 4), f->packed_axis + 1);
  return e2m1_in_f32(b, ir_reshape(b, pairs, shape));
}

// An e8m0 byte is the exponent field of an f32, except that 0 stands for 2^-127 and 255 for NaN.
static MlirValue scales_in_f32(ir_builder_t *b, MlirValue scales) {
  if (ir_is_float(ir_type(scales))) return ir_convert(b, scales, ir_f32_type(b));
  MlirValue code = ir_resize_unsigned(b, scales, 32);
  MlirValue power = ir_as_f32(b, ir_binary_int(b, OP_SHLI, code, F32_MANTISSA_BITS));
  power = ir_select(b, ir_cmpi_int(b, IR_EQ, code, 0), ir_float_like(b, power, 0x1p-127), power);
  return ir_select(b, ir_cmpi_int(b, IR_EQ, code, UINT8_MAX), ir_float_like(b, power, NAN), power);
}

// The scale of each number in a factor of `shape`.
static MlirValue spread_scales(ir_builder_t *b, const factor_t *f, ir_shape_t shape) {
  MlirValue scales = scales_in_f32(b, f->scales);
  int64_t groups = ir_size(ir_type(scales), shape.rank - 1);
  if (f->k_axis < f->other_axis) {
    int32_t order[3] = {0};
    order[f->k_axis] = f->other_axis;
    order[f->other_axis] = f->k_axis;
    ir_shape_t turned = shape;
    turned.size[f->k_axis] = groups;
    scales = IR_CREATE_VALUE(b, OP_TD_TRANSPOSE, IR_VALUES(scales),
                             IR_TYPES(ir_tensor_type(turned, ir_f32_type(b))),
                             IR_ATTRS({"order", ir_i32_array_attr(b, shape.rank, order)}));
  }
  scales = with_unit_axis(b, scales, f->k_axis);
  ir_shape_t grouped = ir_shape(ir_type(scales));
  grouped.size[f->k_axis + 1] = shape.size[f->k_axis] / groups;
  return ir_reshape(b, ir_broadcast(b, scales, grouped), shape);
}

static bool check_scales(pass_t *pass, MlirOperation op, const factor_t *f, ir_shape_t shape) {
  MlirType type = ir_type(f->scales);
  if (!mlirTypeIsAFloat8E4M3FN(ir_element(type)) && !(ir_is_int(type) && ir_bits(type) == 8))
    return pass_error(pass, op, "the %s scales are %s, not i8 (e8m0) or f8E4M3FN", f->name,
                      ir_type_text(pass->arena, type));
  if ((shape.rank == 2 || ir_size(type, 0) == shape.size[0]) &&
      ir_size(type, shape.rank - 2) == shape.size[f->other_axis] &&
      shape.size[f->k_axis] % ir_size(type, shape.rank - 1) == 0)
    return true;
  return pass_error(pass, op, "the %s scales are %s, but need %d rows whose length divides K = %d",
                    f->name, ir_type_text(pass->arena, type), (int)shape.size[f->other_axis],
                    (int)shape.size[f->k_axis]);
}

// Gives the shape of the factor once it is unpacked.
static bool check_factor(pass_t *pass, MlirOperation op, const factor_t *f, ir_shape_t *out_shape) {
  if (!f->format->type) return pass_error(pass, op, "unsupported format %s", f->format->name);
  MlirType format = f->format->type(mlirOperationGetContext(op));
  MlirType type = ir_type(f->numbers);
  bool is_packed = ir_bits(format) < 8;
  bool holds_bits = ir_is_int(type) && ir_bits(type) == (is_packed ? 8 : ir_bits(format));
  if (!holds_bits && !IR_SAME(ir_element(type), format))
    return pass_error(pass, op, "the %s is %s, which does not hold %s", f->name,
                      ir_type_text(pass->arena, type), f->format->name);
  if (is_packed && ir_element_count(type) > LIMIT_TILE_ELEMENTS / 2)
    return pass_error(pass, op, "the %s unpacks to more than %d elements", f->name,
                      LIMIT_TILE_ELEMENTS);
  *out_shape = ir_shape(type);
  if (is_packed) out_shape->size[f->packed_axis] *= 2;
  return !IR_EXISTS(f->scales) || check_scales(pass, op, f, *out_shape);
}

// Matrix units are fastest on bf16. It has f32's range, and enough digits for a number of 8 bits
// times any scale, or for a bf16 times a power of two. Other products stay in f32, to lose nothing.
static MlirValue expanded(ir_builder_t *b, const factor_t *f, ir_shape_t shape) {
  MlirType format = f->format->type(b->context);
  MlirType bf16 = mlirBF16TypeGet(b->context);
  MlirValue x = decoded(b, f, format, shape);
  bool fits_bf16 = !mlirTypeIsAF16(format);
  if (IR_EXISTS(f->scales)) {
    x = ir_convert(b, x, ir_f32_type(b));
    x = ir_mul(b, x, spread_scales(b, f, shape));
    fits_bf16 &= ir_bits(format) <= 8 || ir_is_int(ir_type(f->scales));
  }
  return fits_bf16 ? ir_convert(b, x, bf16) : x;
}

bool import_dot_scaled(import_t *import, MlirOperation op) {
  int rank = ir_rank(ir_type(ir_result(op, 0)));
  for (int i = 0; i < ir_operand_count(op); ++i)
    if ((rank != 2 && rank != 3) || ir_rank(ir_type(ir_operand(op, i))) != rank)
      return pass_error(import->pass, op, "the operands must all have rank 2 or all rank 3");
  MlirValue factors[2];
  for (int i = 0; i < 2; ++i) {
    factor_t f = factor_of(import, op, i);
    ir_shape_t shape = {0};
    if (!check_factor(import->pass, op, &f, &shape)) return false;
    factors[i] = expanded(&import->builder, &f, shape);
  }
  MlirValue acc = import_operand(import, op, 2);
  return import_define(
      import, op,
      IR_CREATE_VALUE(&import->builder, OP_TD_DOT, IR_VALUES(factors[0], factors[1], acc),
                      IR_TYPES(ir_type(acc))));
}
