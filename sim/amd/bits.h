// Conversions between numbers and their bits.
#ifndef TDKIT_SIM_AMD_BITS_H
#define TDKIT_SIM_AMD_BITS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef union {
  float number;
  uint32_t bits;
} f32_view_t;

typedef union {
  double number;
  uint64_t bits;
} f64_view_t;

static inline float f32_from_bits(uint64_t bits) {
  return (f32_view_t){.bits = (uint32_t)bits}.number;
}

static inline uint32_t f32_bits(float number) { return (f32_view_t){.number = number}.bits; }
static inline double f64_from_bits(uint64_t bits) { return (f64_view_t){.bits = bits}.number; }
static inline uint64_t f64_bits(double number) { return (f64_view_t){.number = number}.bits; }

// Exact, and a signalling NaN stays one.
static inline float f16_from_bits(uint64_t bits) {
  uint32_t sign = (bits & 0x8000) << 16;
  uint32_t rest = (bits & 0x7fff) << 13;
  if (rest >= 0x7c00 << 13) return f32_from_bits(sign | 0x7f800000 | rest);
  return f32_from_bits(sign | f32_bits(f32_from_bits(rest) * 0x1p112F));
}

// `to_integer` chooses the rounding: rint or trunc.
static inline uint32_t f16_bits_rounded(double number, double (*to_integer)(double)) {
  uint32_t sign = f64_bits(number) >> 48 & 0x8000;
  if (isnan(number)) return sign | 0x7e00 | (f64_bits(number) >> 42 & 0x1ff);
  if (isinf(number)) return sign | 0x7c00;
  double magnitude = fabs(number) < 0x1.fffffp15 ? fabs(number) : 0x1.fffffp15;
  int exponent = magnitude < 0x1p-14 ? -14 : (int)(f64_bits(magnitude) >> 52) - 1023;
  double per_ulp = f64_from_bits((uint64_t)(1023 + 10 - exponent) << 52);
  // The leading bit, and a carry out of the significand, both add to the exponent field.
  return sign | (((uint32_t)(exponent + 14) << 10) + (uint32_t)to_integer(magnitude * per_ulp));
}

static inline uint32_t f16_bits(double number) { return f16_bits_rounded(number, rint); }

static inline uint64_t low_bits(uint64_t bits, int width) {
  return width >= 64 ? bits : bits & ((1ULL << width) - 1);
}

static inline int64_t sign_extend(uint64_t bits, int width) {
  return width == 0 ? 0 : (int64_t)(bits << (64 - width)) >> (64 - width);
}

#endif
