// The operations of opcodes_*.def that take more than one expression.
#ifndef TDKIT_SIM_AMD_ARITHMETIC_H
#define TDKIT_SIM_AMD_ARITHMETIC_H

#include <float.h>

#include "base/dtype.h"
#include "base/numbers.h"
#include "sim/amd/bits.h"
#include "sim/amd/opcodes.h"

#define RELATION(a, b) ((a) < (b) ? LESS : (a) == (b) ? EQUAL : (a) > (b) ? GREATER : UNORDERED)

static inline int64_t median(int64_t a, int64_t b, int64_t c) {
  return max64(min64(a, b), min64(max64(a, b), c));
}

static inline int64_t with_carry(int64_t exact, bool *flag) {
  *flag = exact != (uint32_t)exact;
  return exact;
}

static inline int64_t with_overflow(int64_t exact, bool *flag) {
  *flag = exact != (int32_t)exact;
  return exact;
}

static inline int64_t choose(bool first, int64_t a, int64_t b, bool *flag) {
  *flag = first;
  return first ? a : b;
}

// The flag is bit 64 of the sum.
static inline uint64_t add_wide(__int128 a, __int128 b, bool *flag) {
  *flag = ((a + b) >> 64 & 1) != 0;
  return (uint64_t)(a + b);
}

static inline int64_t signed_field(int64_t bits, int64_t offset, int64_t width) {
  return sign_extend((uint64_t)(bits >> offset), (int)min64(width, 64));
}

static inline uint64_t reverse_bits(uint64_t bits, int width) {
  uint64_t reversed = 0;
  for (int bit = 0; bit < width; ++bit) reversed |= (bits >> bit & 1) << (width - 1 - bit);
  return reversed;
}

static inline int first_one(uint64_t bits) { return bits ? __builtin_ctzll(bits) : -1; }

static inline int leading_zeros(uint64_t bits, int width) {
  return bits ? __builtin_clzll(bits) - (64 - width) : -1;
}

static inline uint64_t pack16(uint64_t low, uint64_t high) { return (low & 0xffff) | high << 16; }

static inline uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    unsigned selector = selectors >> shift & 0xff;
    uint64_t byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte = bytes >> (8 * selector) & 0xff;
    else if (selector < 12)
      byte *= bytes >> (16 * (selector - 8) + 15) & 1;
    result |= byte << shift;
  }
  return result;
}

static inline int64_t dot_fields(int64_t a, int64_t b, int width, bool is_signed) {
  int64_t sum = 0;
  for (int shift = 0; shift < 32; shift += width) {
    sum += is_signed ? signed_field(a, shift, width) * signed_field(b, shift, width)
                     : (int64_t)(low_bits(a >> shift, width) * low_bits(b >> shift, width));
  }
  return sum;
}

static inline int64_t to_integer(double number, double low, double high) {
  return isnan(number) ? 0 : (int64_t)fmin(fmax(number, low), high);
}

// IEEE mode: a quiet NaN loses, a signalling one wins, and -0 is below +0.
static inline bool is_signalling32(float a) { return isnan(a) && !(f32_bits(a) >> 22 & 1); }
static inline bool is_signalling64(double a) { return isnan(a) && !(f64_bits(a) >> 51 & 1); }

static inline double min_f64(double a, double b) {
  if (is_signalling64(a) || is_signalling64(b)) return a + b;
  return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

static inline float min_f32(float a, float b) {
  return is_signalling32(a) || is_signalling32(b) ? a + b : (float)min_f64(a, b);
}

static inline double max_f64(double a, double b) { return -min_f64(-a, -b); }
static inline float max_f32(float a, float b) { return -min_f32(-a, -b); }

static inline float median_f32(float a, float b, float c) {
  if (isnan(a) || isnan(b) || isnan(c)) return min_f32(min_f32(a, b), c);
  return max_f32(min_f32(a, b), min_f32(max_f32(a, b), c));
}

// The f32 transcendental unit and the dot products take and give no denormals, whatever the mode.
static inline float flush(double number) {
  return fabsf((float)number) < FLT_MIN ? copysignf(0, (float)number) : (float)number;
}

static inline double flushed_half(uint64_t bits) {
  enum { EXPONENT = 0x7c00, SIGN = 0x8000 };
  return f16_from_bits(bits & EXPONENT ? bits : bits & SIGN);
}

static inline float dot_halves(int64_t a, int64_t b, float c) {
  return flush((flushed_half(a) * flushed_half(b)) +
               (flushed_half(a >> 16) * flushed_half(b >> 16)) + flush(c));
}

// 8-bit floats, two at a time.
static inline uint64_t widen_two(td_dtype_t format, uint64_t bytes) {
  uint64_t high = f32_bits((float)dtype_decode_float(format, bytes >> 8 & 0xff));
  return f32_bits((float)dtype_decode_float(format, bytes & 0xff)) | high << 32;
}

// What is too large becomes NaN, unless it is finite and the mode saturates.
static inline uint64_t narrow_one(td_dtype_t format, double x, bool saturates) {
  double largest = dtype_decode_float(format, 0x7f);
  return dtype_encode_float(format,
                            saturates && isfinite(x) ? fmax(-largest, fmin(x, largest)) : x);
}

static inline uint64_t narrow_two(td_dtype_t format, float low, float high, bool saturates) {
  return narrow_one(format, low, saturates) | narrow_one(format, high, saturates) << 8;
}

static inline double fraction(double a, double below_one) {
  return isfinite(a) ? fmin(a - floor(a), below_one) : NAN;
}

static inline double significand_of(double a) {
  int exponent = 0;
  return frexp(a, &exponent);
}

static inline int exponent_of(double a) { return isfinite(a) && a != 0 ? ilogb(a) + 1 : 0; }

// The bit that v_cmp_class tests for a float with these field widths.
static inline int float_class(uint64_t bits, int exponent_bits, int fraction_bits) {
  uint64_t rest = low_bits(bits, fraction_bits);
  uint64_t exponent = low_bits(bits >> fraction_bits, exponent_bits);
  bool is_special = exponent == low_bits(~0ULL, exponent_bits);
  if (is_special && rest) return (int)(rest >> (fraction_bits - 1));
  int magnitude = is_special ? 3 : exponent ? 2 : rest != 0;
  return bits >> (exponent_bits + fraction_bits) & 1 ? 5 - magnitude : 6 + magnitude;
}

// Division is a Newton iteration between three helpers: div_scale moves the operands away from
// the ends of the exponent range, div_fmas undoes that, and div_fixup supplies the special cases.
typedef struct {
  int bias, fraction_bits, large_gap, scale;
} division_t;

static const division_t division32 = {127, 23, 96, 64};
static const division_t division64 = {1023, 52, 768, 128};

static inline double division_scale(division_t format, double a, double denominator,
                                    double numerator, bool *flag) {
  *flag = false;
  if (numerator == 0 || denominator == 0) return NAN;
  if (!isfinite(numerator) || !isfinite(denominator)) return a;
  long double smallest = ldexpl(1, 1 - format.bias);
  bool tiny_inverse = fabs(denominator) * smallest > 1;
  bool tiny_quotient = fabs(numerator) < fabs(denominator) * smallest;
  double up = ldexp(a, format.scale);
  double down = ldexp(a, -format.scale);
  if (max64(ilogb(numerator), -format.bias) - max64(ilogb(denominator), -format.bias) >=
      format.large_gap) {
    *flag = true;
    return a == denominator ? up : a;
  }
  if (fabs(denominator) < smallest) return up;
  *flag = tiny_quotient;
  if (tiny_inverse) return !tiny_quotient || a == denominator ? down : a;
  if (tiny_quotient) return a == numerator ? up : a;
  return ilogb(numerator) + format.bias <= format.fraction_bits + 1 ? up : a;
}

// A denormal quotient is made in long double, so that it is in effect rounded once. A large one has
// too many bits for that, but scales exactly.
static inline long double division_fma(division_t format, double a, double b, double c) {
  if (fabs(c) < 1) return ldexpl(fmal(a, b, c), -format.scale);
  bool is_single = format.bias == division32.bias;
  return ldexpl(is_single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c), format.scale);
}

static inline double division_fixup(double quotient, double denominator, double numerator) {
  bool ordinary =
      isfinite(numerator) && isfinite(denominator) && numerator != 0 && denominator != 0;
  // An iteration that overflowed leaves NaN, and the quotient is then infinite or zero.
  if (!ordinary || isnan(quotient)) return numerator / denominator;
  return copysign(quotient, numerator / denominator);
}

#endif
