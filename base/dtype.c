#include "base/dtype.h"

#include <math.h>

typedef struct format_t {
  const char *name;
  int bits;
  int fraction_bits;  // 0 for integers.
  bool lacks_infinity;
  bool lacks_minus_zero;  // Its bits are the only NaN, and the exponent's bias is one more.
} format_t;

static const format_t *format_of(td_dtype_t dtype) {
  static const format_t unknown = {0};
  static const format_t formats[] = {
      [TD_DTYPE_ANY] = {"any"},
      [TD_DTYPE_I1] = {"i1", 1},
      [TD_DTYPE_I8] = {"i8", 8},
      [TD_DTYPE_I16] = {"i16", 16},
      [TD_DTYPE_I32] = {"i32", 32},
      [TD_DTYPE_I64] = {"i64", 64},
      [TD_DTYPE_F8E4M3] = {"f8e4m3", 8, 3, .lacks_infinity = true},
      [TD_DTYPE_F8E5M2] = {"f8e5m2", 8, 2},
      [TD_DTYPE_F16] = {"f16", 16, 10},
      [TD_DTYPE_BF16] = {"bf16", 16, 7},
      [TD_DTYPE_F32] = {"f32", 32, 23},
      [TD_DTYPE_F64] = {"f64", 64, 52},
      [TD_DTYPE_F8E4M3FNUZ] = {"f8e4m3fnuz", 8, 3, .lacks_infinity = true,
                               .lacks_minus_zero = true},
      [TD_DTYPE_F8E5M2FNUZ] = {"f8e5m2fnuz", 8, 2, .lacks_infinity = true,
                               .lacks_minus_zero = true},
  };
  return (size_t)dtype < sizeof formats / sizeof *formats ? &formats[dtype] : &unknown;
}

const char *dtype_name(td_dtype_t dtype) { return format_of(dtype)->name; }
size_t dtype_size(td_dtype_t dtype) { return (size_t)(format_of(dtype)->bits + 7) / 8; }
int dtype_bits(td_dtype_t dtype) { return format_of(dtype)->bits; }
bool dtype_is_float(td_dtype_t dtype) { return format_of(dtype)->fraction_bits > 0; }

bool dtype_holds_int(td_dtype_t dtype, int64_t value) {
  int bits = dtype_bits(dtype);
  if (bits <= 1) return value == 0 || value == 1;
  return bits == 64 || (value >= -((int64_t)1 << (bits - 1)) && value < (int64_t)1 << bits);
}

int64_t dtype_decode_int(td_dtype_t dtype, uint64_t bits) {
  if (dtype_bits(dtype) <= 1) return (int64_t)(bits & 1);
  int unused = 64 - dtype_bits(dtype);
  return (int64_t)(bits << unused) >> unused;
}

// The bit patterns and the exponent range that follow from a format's widths. `exponent_lsb` is the
// lowest bit of the exponent field.
typedef struct limits_t {
  uint64_t sign, exponent_lsb, largest_finite, nan;
  int min_exponent;  // The smallest subnormal is 2^min_exponent.
} limits_t;

static limits_t limits_of(const format_t *format) {
  uint64_t sign = (uint64_t)1 << (format->bits - 1), unit = (uint64_t)1 << format->fraction_bits;
  int bias = (int)(sign / unit / 2) - !format->lacks_minus_zero;
  uint64_t last_nan = format->lacks_minus_zero ? sign : sign - 1;
  return (limits_t){.sign = sign,
                    .exponent_lsb = unit,
                    .largest_finite = format->lacks_infinity ? last_nan - 1 : sign - unit - 1,
                    .nan = format->lacks_infinity ? last_nan : sign - (unit / 2),
                    .min_exponent = 1 - bias - format->fraction_bits};
}

double dtype_decode_float(td_dtype_t dtype, uint64_t bits) {
  const format_t *format = format_of(dtype);
  if (!format->fraction_bits) return NAN;
  limits_t limits = limits_of(format);
  uint64_t magnitude = bits & (limits.sign - 1);
  double value = NAN;
  if (format->lacks_minus_zero && magnitude == 0) return bits & limits.sign ? NAN : 0;
  if (magnitude <= limits.largest_finite) {
    uint64_t binade =
        magnitude < limits.exponent_lsb ? 0 : (magnitude >> format->fraction_bits) - 1;
    uint64_t significand = magnitude - (binade * limits.exponent_lsb);
    value = ldexp((double)significand, limits.min_exponent + (int)binade);
  } else if (magnitude == limits.largest_finite + 1 && !format->lacks_infinity) {
    value = INFINITY;
  }
  return bits & limits.sign ? -value : value;
}

uint64_t dtype_encode_float(td_dtype_t dtype, double value) {
  const format_t *format = format_of(dtype);
  if (!format->fraction_bits) return 0;
  limits_t limits = limits_of(format);
  uint64_t sign = signbit(value) ? limits.sign : 0, overflow = limits.largest_finite + 1;
  if (isnan(value)) return sign | limits.nan;
  if (isinf(value)) return sign | overflow;
  uint64_t zero = format->lacks_minus_zero ? 0 : sign;
  if (value == 0) return zero;
  int last_place = ilogb(value) - format->fraction_bits;
  if (last_place < limits.min_exponent) last_place = limits.min_exponent;
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  uint64_t significand = (uint64_t)roundeven(ldexp(fabs(value), -last_place));
  uint64_t magnitude = ((last_place - limits.min_exponent) * limits.exponent_lsb) + significand;
  if (magnitude == 0) return zero;
  return sign | (magnitude < overflow ? magnitude : overflow);
}
