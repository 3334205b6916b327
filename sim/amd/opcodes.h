// What each ALU opcode computes in one lane. The rows are in opcodes_*.def.
#ifndef TDKIT_SIM_AMD_OPCODES_H
#define TDKIT_SIM_AMD_OPCODES_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  TYPE_NO,
  TYPE_U16,
  TYPE_I16,
  TYPE_U32,
  TYPE_I32,
  TYPE_U64,
  TYPE_I64,
  TYPE_F16,
  TYPE_F32,
  TYPE_F64,
  TYPE_H2,  // The raw bits of one f16 or a pair; unlike U32, its constants are f16.
} type_t;

// The flag is SCC for a scalar opcode, and this lane's bit of a mask operand for a vector one.
typedef enum {
  PLAIN = 0,
  FLAG_IN = 1 << 0,
  FLAG_OUT = 1 << 1,
  FLAG_NONZERO = 1 << 2,  // The flag says whether the result is not zero.
  COMPARES = 1 << 3,      // The result is a relation, which only sets the flag.
  ACCUMULATES = 1 << 4,   // The destination is also the last source.
  SAVES_EXEC = 1 << 5,    // EXEC is the last source and takes the result; its old value is saved.
  SATURATES = 1 << 6,     // An integer opcode that takes `clamp`.
  KEEPS_HALF = 1 << 7,    // A 16-bit result leaves the rest of its register alone.
  MIXES = 1 << 8,         // op_sel_hi says which f32 sources are given as f16.
  TRANSCENDENTAL = 1 << 9,
  FLAG_IS_MODE = 1 << 10,  // The flag says whether narrow floats saturate.
} trait_t;

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

typedef struct {
  const char *name;
  type_t result, sources[3];
  unsigned traits;
  // An integer result is not yet wrapped to its type, so that it can be clamped instead.
  uint64_t (*evaluate)(uint64_t a, uint64_t b, uint64_t c, bool *flag);
} opcode_t;

const opcode_t *opcode_find(const char *name);

static inline int type_bits(type_t type) {
  static const int bits[] = {
      [TYPE_U16] = 16, [TYPE_I16] = 16, [TYPE_F16] = 16, [TYPE_U32] = 32, [TYPE_I32] = 32,
      [TYPE_F32] = 32, [TYPE_U64] = 64, [TYPE_I64] = 64, [TYPE_F64] = 64, [TYPE_H2] = 32,
  };
  return bits[type];
}

static inline bool type_is_float(type_t type) { return type >= TYPE_F16 && type <= TYPE_F64; }

static inline bool type_is_signed(type_t type) {
  return type == TYPE_I16 || type == TYPE_I32 || type == TYPE_I64;
}

#endif
