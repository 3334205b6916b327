#include "sim/ascend/matrix.h"

#include <math.h>
#include <string.h>

enum { POISON_16 = 0xffda };
static const uint32_t poison_32 = 0xffdaffdaU;
static const uint32_t magnitude_32 = 0x7fffffffU;

static const struct {
  const char *name;
  int size;
  bool is_signed;
} types[] = {
    [NPU_F32] = {"f32", 4, true},  [NPU_F16] = {"f16", 2, true},  [NPU_BF16] = {"bf16", 2, true},
    [NPU_I8] = {"i8", 1, true},    [NPU_U8] = {"u8", 1, false},   [NPU_I16] = {"i16", 2, true},
    [NPU_U16] = {"u16", 2, false}, [NPU_I32] = {"i32", 4, true},  [NPU_U32] = {"u32", 4, false},
    [NPU_I64] = {"i64", 8, true},  [NPU_U64] = {"u64", 8, false},
};

int npu_size_of(npu_type_t type) { return types[type].size; }
const char *npu_type_name(npu_type_t type) { return types[type].name; }

double npu_lowest(npu_type_t type) {
  if (npu_is_float(type)) return -INFINITY;
  return types[type].is_signed ? -ldexp(1, 8 * types[type].size - 1) : 0;
}

double npu_highest(npu_type_t type) {
  if (npu_is_float(type)) return INFINITY;
  return ldexp(1, 8 * types[type].size - types[type].is_signed) - 1;
}

typedef union {
  float value;
  uint32_t bits;
} single_t;

static bool is_poison(float value) {
  return ((single_t){.value = value}.bits & magnitude_32) == (poison_32 & magnitude_32);
}

static float widen(npu_type_t type, uint16_t bits) {
  if (bits == POISON_16) return (single_t){.bits = poison_32}.value;
  if (type == NPU_BF16) return (single_t){.bits = (uint32_t)bits << 16}.value;
  uint32_t magnitude = bits & 0x7fffU;
  float value = (single_t){.bits = (magnitude << 13) + (112U << 23)}.value;
  if (magnitude < 0x0400) value = (float)magnitude * 0x1p-24F;
  if (magnitude >= 0x7c00) value = magnitude == 0x7c00 ? INFINITY : NAN;
  return bits >> 15 ? -value : value;
}

static uint32_t shift_to_nearest_even(uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

static uint16_t narrow(npu_type_t type, float value) {
  if (isnan(value)) return is_poison(value) ? POISON_16 : 0x7fff;
  uint32_t bits = (single_t){.value = value}.bits;
  if (type == NPU_BF16) return shift_to_nearest_even(bits, 16);
  uint32_t sign = (bits >> 16) & 0x8000U;
  float magnitude = fabsf(value);
  if (magnitude >= 65520) return sign | 0x7c00U;
  if (magnitude < 0x1p-14F) return sign | (uint32_t)lrintf(magnitude * 0x1p24F);
  return sign | shift_to_nearest_even((bits & magnitude_32) - (112U << 23), 13);
}

static inline double decode(npu_type_t type, const void *element) {
  switch (type) {
    case NPU_F32: return *(const float *)element;
    case NPU_F16:
    case NPU_BF16: return widen(type, *(const uint16_t *)element);
    case NPU_I8: return *(const int8_t *)element;
    case NPU_U8: return *(const uint8_t *)element;
    case NPU_I16: return *(const int16_t *)element;
    case NPU_U16: return *(const uint16_t *)element;
    case NPU_I32: return *(const int32_t *)element;
    case NPU_U32: return *(const uint32_t *)element;
    case NPU_I64: return (double)*(const int64_t *)element;
    case NPU_U64: return (double)*(const uint64_t *)element;
  }
  return 0;
}

static inline void encode(npu_type_t type, void *element, double value) {
  if (type == NPU_F32) {
    *(float *)element = (float)value;
  } else if (npu_is_float(type)) {
    *(uint16_t *)element = narrow(type, (float)value);
  } else {
    int64_t whole = fabs(value) < 0x1p63 ? (int64_t)value : value > 0 ? INT64_MAX : INT64_MIN;
    memcpy(element, &whole, types[type].size);  // The low bytes: narrow integers wrap.
  }
}

double npu_decode(npu_type_t type, const void *element) { return decode(type, element); }
void npu_encode(npu_type_t type, void *element, double value) { encode(type, element, value); }

npu_matrix_t npu_transposed(npu_matrix_t m) {
  return (npu_matrix_t){m.base, m.type, m.across, m.down, m.cols, m.rows};
}

npu_matrix_t npu_part(npu_matrix_t m, int row, int col, int rows, int cols) {
  return (npu_matrix_t){npu_at(&m, row, col), m.type, m.down, m.across, rows, cols};
}

npu_matrix_t npu_constant(npu_type_t type, double value, uint64_t *storage) {
  encode(type, storage, value);
  return (npu_matrix_t){(uint8_t *)storage, type, npu_even_axis(0), npu_even_axis(0), 1, 1};
}

void npu_read_row(const npu_matrix_t *matrix, int row, int count, double *values) {
  const npu_matrix_t line = npu_part(*matrix, row, 0, 1, count);
  for (int col = 0; col < count; ++col) values[col] = decode(line.type, npu_at(&line, 0, col));
}

void npu_write_row(const npu_matrix_t *matrix, int row, int count, const double *values) {
  const npu_matrix_t line = npu_part(*matrix, row, 0, 1, count);
  for (int col = 0; col < count; ++col) encode(line.type, npu_at(&line, 0, col), values[col]);
}

static inline void copy_elements(npu_matrix_t dst, npu_matrix_t src, size_t size) {
  for (int row = 0; row < dst.rows; ++row) {
    for (int col = 0; col < dst.cols; ++col) {
      memmove(npu_at(&dst, row, col), npu_at(&src, row, col), size);
    }
  }
}

void npu_copy(npu_matrix_t dst, npu_matrix_t src) {
  switch (npu_size_of(dst.type)) {  // A constant size makes each move one instruction.
    case 2: copy_elements(dst, src, 2); break;
    case 4: copy_elements(dst, src, 4); break;
    default: copy_elements(dst, src, npu_size_of(dst.type));
  }
}

void npu_fill(npu_matrix_t dst, double value) {
  uint64_t storage;
  npu_copy(dst, npu_constant(dst.type, value, &storage));
}

void npu_poison(void *bytes, size_t count) {
  uint16_t *halves = bytes;
  for (size_t i = 0; i < count / 2; ++i) halves[i] = POISON_16;
}

bool npu_holds_poison(npu_matrix_t matrix) {
  if (!npu_is_float(matrix.type)) return false;
  for (int row = 0; row < matrix.rows; ++row) {
    for (int col = 0; col < matrix.cols; ++col) {
      if (is_poison((float)decode(matrix.type, npu_at(&matrix, row, col)))) return true;
    }
  }
  return false;
}
