// Turns each row of opcodes_*.def into a function and a table entry.
#include "sim/amd/opcodes.h"

#include <string.h>

#include "sim/amd/arithmetic.h"

// How a row sees a source. Integers of up to 32 bits widen, so that no row can overflow.
#define SOURCE_NO(name) (void)name##_bits
#define SOURCE_U16(name) const int64_t name = (uint16_t)name##_bits
#define SOURCE_I16(name) const int64_t name = (int16_t)name##_bits
#define SOURCE_U32(name) const int64_t name = (uint32_t)name##_bits
#define SOURCE_I32(name) const int64_t name = (int32_t)name##_bits
#define SOURCE_U64(name) const uint64_t name = name##_bits
#define SOURCE_I64(name) const int64_t name = (int64_t)name##_bits
#define SOURCE_F16(name) const float name = f16_from_bits(name##_bits)
#define SOURCE_F32(name) const float name = f32_from_bits(name##_bits)
#define SOURCE_F64(name) const double name = f64_from_bits(name##_bits)
#define SOURCE_H2(name) SOURCE_U32(name)

#define RESULT_NO(value) ((uint64_t)(value))
#define RESULT_U16 RESULT_NO
#define RESULT_I16 RESULT_NO
#define RESULT_U32 RESULT_NO
#define RESULT_I32 RESULT_NO
#define RESULT_U64 RESULT_NO
#define RESULT_I64 RESULT_NO
#define RESULT_F16(value) f16_bits((double)(value))
#define RESULT_F32(value) f32_bits((float)(value))
#define RESULT_F64(value) f64_bits((double)(value))

// NOLINTBEGIN(readability-non-const-parameter): only some rows set the flag.
#define OP(name, D, A, B, C, traits, value)                                             \
  static uint64_t name(uint64_t a_bits, uint64_t b_bits, uint64_t c_bits, bool *flag) { \
    SOURCE_##A(a);                                                                      \
    SOURCE_##B(b);                                                                      \
    SOURCE_##C(c);                                                                      \
    (void)flag;                                                                         \
    return RESULT_##D(value);                                                           \
  }
#include "sim/amd/opcodes_float.def"
#include "sim/amd/opcodes_integer.def"
#include "sim/amd/opcodes_scalar.def"
#undef OP
// NOLINTEND(readability-non-const-parameter)

static const opcode_t opcodes[] = {
#define OP(name, D, A, B, C, traits, value) \
  {#name, TYPE_##D, {TYPE_##A, TYPE_##B, TYPE_##C}, traits, name},
#include "sim/amd/opcodes_float.def"
#include "sim/amd/opcodes_integer.def"
#include "sim/amd/opcodes_scalar.def"
#undef OP
};

const opcode_t *opcode_find(const char *name) {
  for (size_t i = 0; i < sizeof opcodes / sizeof opcodes[0]; ++i)
    if (strcmp(opcodes[i].name, name) == 0) return &opcodes[i];
  return NULL;
}
