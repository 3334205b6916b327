#include "lowering/numerics/narrow_floats.h"

#include <math.h>
#include <string.h>

enum { F32_MANTISSA = 23, F32_BIAS = 127 };
enum { F32_INFINITY = 0x7f800000, F32_NAN = 0x7fc00000, F32_MAGNITUDE = 0x7fffffff };

// Codes are those of positive numbers.
typedef struct {
  int bits, mantissa, bias;
  int largest;   // The code of the largest finite number.
  int infinity;  // 0 if there is none.
  int nan;
  bool is_fnuz;
} format_t;

static format_t format_of(MlirType type) {
  if (mlirTypeIsAF16(type)) return (format_t){16, 10, 15, 0x7bff, 0x7c00, 0x7e00};
  if (mlirTypeIsAFloat8E5M2(type)) return (format_t){8, 2, 15, 0x7b, 0x7c, 0x7f};
  if (mlirTypeIsAFloat8E4M3FNUZ(type)) return (format_t){8, 3, 8, 0x7f, 0, 0x80, .is_fnuz = true};
  if (mlirTypeIsAFloat8E5M2FNUZ(type)) return (format_t){8, 2, 16, 0x7f, 0, 0x80, .is_fnuz = true};
  return (format_t){8, 3, 7, 0x7e, 0, 0x7f};
}

int64_t narrow_constant_bits(MlirAttribute constant) {
  MlirType type = mlirAttributeGetType(constant);
  MlirAttribute dense =
      mlirDenseElementsAttrSplatGet(ir_tensor_type((ir_shape_t){1, {1}}, type), constant);
  int64_t bits = 0;
  memcpy(&bits, mlirDenseElementsAttrGetRawData(dense), (size_t)ir_bits(type) / 8);
  return bits;
}

static MlirValue times_power_of_two(ir_builder_t *b, MlirValue x, int exponent) {
  return ir_mul(b, x, ir_float(b, ir_type(x), ldexp(1, exponent)));
}

MlirValue narrow_decode(ir_builder_t *b, MlirValue bits, MlirType format) {
  MlirValue word = ir_resize_unsigned(b, bits, 32);
  if (mlirTypeIsABF16(format)) return ir_as_f32(b, ir_binary_int(b, OP_SHLI, word, 16));

  format_t f = format_of(format);
  MlirValue code = ir_binary_int(b, OP_ANDI, word, (1 << (f.bits - 1)) - 1);
  MlirValue sign = ir_binary_int(b, OP_SHLI, ir_sub(b, word, code), 32 - f.bits);
  MlirValue aligned = ir_binary_int(b, OP_SHLI, code, F32_MANTISSA - f.mantissa);

  MlirValue normal = ir_add_int(b, aligned, (int64_t)(F32_BIAS - f.bias) << F32_MANTISSA);
  MlirValue subnormal =
      times_power_of_two(b, ir_cast(b, OP_SITOFP, code, ir_f32_type(b)), 1 - f.bias - f.mantissa);
  MlirValue is_special =
      f.is_fnuz ? ir_cmpi_int(b, IR_EQ, word, f.nan) : ir_cmpi_int(b, IR_SGT, code, f.largest);
  MlirValue special = ir_binary_int(b, OP_ORI, aligned, f.is_fnuz ? F32_NAN : F32_INFINITY);
  MlirValue magnitude =
      ir_select(b, ir_cmpi_int(b, IR_SLT, code, 1 << f.mantissa), ir_as_int(b, subnormal), normal);
  magnitude = ir_select(b, is_special, special, magnitude);
  return ir_as_f32(b, ir_or(b, magnitude, sign));
}

static MlirValue drop_bits(ir_builder_t *b, MlirValue word, int count, bool toward_zero) {
  if (!toward_zero) {
    MlirValue is_odd = ir_binary_int(b, OP_ANDI, ir_binary_int(b, OP_SHRUI, word, count), 1);
    word = ir_add(b, ir_add_int(b, word, (1 << (count - 1)) - 1), is_odd);
  }
  return ir_binary_int(b, OP_SHRUI, word, count);
}

static MlirValue encode_bf16(ir_builder_t *b, MlirValue x, bool toward_zero) {
  MlirValue code = drop_bits(b, ir_as_int(b, x), 16, toward_zero);
  return ir_select(b, ir_cmpf(b, IR_F_UNO, x, x), ir_int(b, ir_type(code), 0x7fc0), code);
}

static MlirValue encode_subnormal(ir_builder_t *b, MlirValue magnitude, format_t f,
                                  bool toward_zero) {
  int unit = 1 - f.bias - f.mantissa;
  if (toward_zero)
    return ir_cast(b, OP_FPTOSI, times_power_of_two(b, magnitude, -unit), ir_int_type(b, 32));
  // Adding a number whose last place is the unit makes the hardware do the rounding.
  MlirValue anchor = ir_float(b, ir_type(magnitude), ldexp(1, unit + F32_MANTISSA));
  return ir_sub(b, ir_as_int(b, ir_add(b, magnitude, anchor)), ir_as_int(b, anchor));
}

static MlirValue encode(ir_builder_t *b, MlirValue x, format_t f, bool toward_zero) {
  MlirValue word = ir_as_int(b, x);
  MlirType words = ir_type(word);
  MlirValue magnitude = ir_binary_int(b, OP_ANDI, word, F32_MAGNITUDE);
  MlirValue sign = ir_binary_int(b, OP_SHRUI, ir_sub(b, word, magnitude), 32 - f.bits);

  int64_t rebias = (int64_t)(F32_BIAS - f.bias) << F32_MANTISSA;
  MlirValue code =
      drop_bits(b, ir_add_int(b, magnitude, -rebias), F32_MANTISSA - f.mantissa, toward_zero);
  code = ir_select(b, ir_cmpi_int(b, IR_SLT, magnitude, rebias + (1 << F32_MANTISSA)),
                   encode_subnormal(b, ir_as_f32(b, magnitude), f, toward_zero), code);

  bool saturates = f.bits == 8;
  code = ir_binary_int(b, OP_MINSI, code, saturates || toward_zero ? f.largest : f.infinity);
  if (toward_zero && !saturates)
    code = ir_select(b, ir_cmpi_int(b, IR_EQ, magnitude, F32_INFINITY),
                     ir_int(b, words, f.infinity), code);
  if (f.is_fnuz) sign = ir_select(b, ir_cmpi_int(b, IR_EQ, code, 0), code, sign);
  MlirValue gives_nan =
      f.is_fnuz ? ir_cmpi_int(b, IR_SGE, magnitude, F32_INFINITY) : ir_cmpf(b, IR_F_UNO, x, x);
  code = ir_select(b, gives_nan, ir_int(b, words, f.nan), code);
  return ir_or(b, code, sign);
}

static MlirValue widen_like(ir_builder_t *b, MlirValue x, MlirValue wide) {
  return ir_cast(b, OP_EXTF, x, ir_element(ir_type(wide)));
}

MlirValue narrow_f64_toward_zero(ir_builder_t *b, MlirValue wide) {
  MlirValue nearest = ir_cast(b, OP_TRUNCF, wide, ir_f32_type(b));
  MlirValue grew = ir_cmpf(b, IR_F_OGT, ir_unary(b, OP_ABSF, widen_like(b, nearest, wide)),
                           ir_unary(b, OP_ABSF, wide));
  return ir_as_f32(b, ir_sub(b, ir_as_int(b, nearest), ir_resize_unsigned(b, grew, 32)));
}

// Marks an inexact result in its last bit, so that rounding it again is like rounding only once.
static MlirValue f64_to_odd(ir_builder_t *b, MlirValue wide) {
  MlirValue cut = narrow_f64_toward_zero(b, wide);
  MlirValue inexact = ir_cmpf(b, IR_F_ONE, widen_like(b, cut, wide), wide);
  return ir_as_f32(b, ir_or(b, ir_as_int(b, cut), ir_resize_unsigned(b, inexact, 32)));
}

MlirValue narrow_encode(ir_builder_t *b, MlirValue wide, MlirType format, bool toward_zero) {
  MlirValue x = ir_bits(ir_type(wide)) == 64 ? f64_to_odd(b, wide) : wide;
  MlirValue code = mlirTypeIsABF16(format) ? encode_bf16(b, x, toward_zero)
                                           : encode(b, x, format_of(format), toward_zero);
  return ir_resize_unsigned(b, code, ir_bits(format));
}

// In a large number, the low bits are replaced by one "sticky" bit that says whether any of them
// was set. The sticky bit stays two places below the last of bf16's 8 bits, and within f32's 24.
MlirValue narrow_round_to_odd(ir_builder_t *b, MlirValue x, bool is_signed) {
  for (int sticky = 15; sticky + 9 < ir_bits(ir_type(x)); sticky += 15) {
    int64_t low = (INT64_C(1) << sticky) - 1;
    int64_t large = INT64_C(1) << (sticky + 9);
    MlirValue carry = ir_add_int(b, ir_binary_int(b, OP_ANDI, x, low), low);
    MlirValue odd = ir_binary_int(b, OP_ANDI, ir_or(b, x, carry), ~low);
    int64_t bias = is_signed ? large : 0;
    x = ir_select(b, ir_cmpi_int(b, IR_ULT, ir_add_int(b, x, bias), large + bias), x, odd);
  }
  return x;
}
