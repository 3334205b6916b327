#include "sim/amd/transfer.h"

#include <string.h>

#include "sim/amd/arithmetic.h"

static const struct {
  const char *names[4];
  int bytes;
  bool is_signed, from_high_half;
} sizes[] = {
    {{"ubyte", "byte", "u8", "b8"}, 1},
    {{"ushort", "short", "u16", "b16"}, 2},
    {{"sbyte", "i8"}, 1, .is_signed = true},
    {{"sshort", "i16"}, 2, .is_signed = true},
    {{"byte_d16_hi", "b8_d16_hi"}, 1, .from_high_half = true},
    {{"short_d16_hi", "b16_d16_hi"}, 2, .from_high_half = true},
    {{"dword", "b32"}, 4},
    {{"dwordx2", "b64"}, 8},
    {{"dwordx3", "b96"}, 12},
    {{"dwordx4", "b128"}, 16},
};

typedef enum {
  SWAP,
  COMPARE_SWAP,
  ADD,
  SUBTRACT,
  AND,
  OR,
  XOR,
  MIN_SIGNED,
  MAX_SIGNED,
  MIN_UNSIGNED,
  MAX_UNSIGNED,
  ADD_FLOAT,
  MIN_FLOAT,
  MAX_FLOAT,
  ADD_F16_PAIR,
  ADD_BF16_PAIR,
} atomic_t;

// By operation: the global and LDS names for 4 bytes, then those for 8.
static const char *const atomics[][4] = {
    [SWAP] = {"swap", "wrxchg_b32", "swap_x2", "wrxchg_b64"},
    [COMPARE_SWAP] = {"cmpswap", "cmpst_b32", "cmpswap_x2", "cmpst_b64"},
    [ADD] = {"add", "add_u32", "add_x2", "add_u64"},
    [SUBTRACT] = {"sub", "sub_u32", "sub_x2", "sub_u64"},
    [AND] = {"and", "and_b32", "and_x2", "and_b64"},
    [OR] = {"or", "or_b32", "or_x2", "or_b64"},
    [XOR] = {"xor", "xor_b32", "xor_x2", "xor_b64"},
    [MIN_SIGNED] = {"smin", "min_i32", "smin_x2", "min_i64"},
    [MAX_SIGNED] = {"smax", "max_i32", "smax_x2", "max_i64"},
    [MIN_UNSIGNED] = {"umin", "min_u32", "umin_x2", "min_u64"},
    [MAX_UNSIGNED] = {"umax", "max_u32", "umax_x2", "max_u64"},
    [ADD_FLOAT] = {"add_f32", NULL, "add_f64"},
    [MIN_FLOAT] = {"min_f32", NULL, "min_f64"},
    [MAX_FLOAT] = {"max_f32", NULL, "max_f64"},
    [ADD_F16_PAIR] = {"pk_add_f16"},
    [ADD_BF16_PAIR] = {"pk_add_bf16"},
};

static int position_of(const char *name, const char *const names[4]) {
  for (int i = 0; i < 4; ++i)
    if (names[i] && strcmp(names[i], name) == 0) return i;
  return -1;
}

bool transfer_parse(transfer_t *transfer, direction_t direction, const char *size) {
  for (int i = 0; i < COUNT_OF(sizes); ++i) {
    if (position_of(size, sizes[i].names) < 0) continue;
    *transfer =
        (transfer_t){direction, sizes[i].bytes, sizes[i].is_signed, sizes[i].from_high_half};
    return true;
  }
  return false;
}

bool transfer_parse_atomic(transfer_t *transfer, const char *operation) {
  for (int i = 0; i < COUNT_OF(atomics); ++i) {
    int position = position_of(operation, atomics[i]);
    if (position < 0) continue;
    *transfer = (transfer_t){ATOMIC, position < 2 ? 4 : 8, .atomic = i};
    return true;
  }
  return false;
}

bool transfer_compares(const transfer_t *transfer) {
  return transfer->direction == ATOMIC && transfer->atomic == COMPARE_SWAP;
}

void transfer_to_registers(const transfer_t *transfer, const uint8_t *bytes, registers_t *registers,
                           int reg, int lane) {
  uint32_t (*target)[LANES] = &registers->vector[reg - REG_VGPR];
  if (transfer->bytes < 4) {
    uint32_t value = bytes[0] | (transfer->bytes == 2 ? bytes[1] << 8 : 0);
    target[0][lane] =
        transfer->is_signed ? (uint32_t)sign_extend(value, 8 * transfer->bytes) : value;
  }
  for (int byte = 0; byte + 4 <= transfer->bytes; byte += 4)
    memcpy(&target[byte / 4][lane], bytes + byte, 4);
}

void transfer_from_registers(const transfer_t *transfer, const registers_t *registers, int reg,
                             int lane, uint8_t *bytes) {
  const uint32_t (*source)[LANES] = &registers->vector[reg - REG_VGPR];
  if (transfer->bytes < 4) {
    uint32_t value = source[0][lane] >> (transfer->from_high_half ? 16 : 0);
    memcpy(bytes, &value, transfer->bytes);
  }
  for (int byte = 0; byte + 4 <= transfer->bytes; byte += 4)
    memcpy(bytes + byte, &source[byte / 4][lane], 4);
}

static uint64_t add_f16(uint64_t a, uint64_t b) {
  return f16_bits(f16_from_bits(a) + f16_from_bits(b));
}

static uint64_t add_bf16(uint64_t a, uint64_t b) {
  float sum = f32_from_bits(a << 16) + f32_from_bits(b << 16);
  uint32_t bits = f32_bits(sum);
  return isnan(sum) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static uint64_t combine_floats(atomic_t atomic, bool is_wide, uint64_t old, uint64_t data) {
  double a = is_wide ? f64_from_bits(old) : f32_from_bits(old);
  double b = is_wide ? f64_from_bits(data) : f32_from_bits(data);
  double result = atomic == ADD_FLOAT ? a + b : atomic == MIN_FLOAT ? min_f64(a, b) : max_f64(a, b);
  return is_wide ? f64_bits(result) : f32_bits((float)result);
}

static uint64_t combine(atomic_t atomic, int width, uint64_t old, uint64_t data) {
  switch (atomic) {
    case SWAP:
    case COMPARE_SWAP: return data;
    case ADD: return old + data;
    case SUBTRACT: return old - data;
    case AND: return old & data;
    case OR: return old | data;
    case XOR: return old ^ data;
    case MIN_SIGNED: return min64(sign_extend(old, width), sign_extend(data, width));
    case MAX_SIGNED: return max64(sign_extend(old, width), sign_extend(data, width));
    case MIN_UNSIGNED: return old < data ? old : data;
    case MAX_UNSIGNED: return old > data ? old : data;
    case ADD_F16_PAIR: return pack16(add_f16(old, data), add_f16(old >> 16, data >> 16));
    case ADD_BF16_PAIR: return pack16(add_bf16(old, data), add_bf16(old >> 16, data >> 16));
    default: return combine_floats(atomic, width == 64, old, data);
  }
}

void transfer_update(const transfer_t *transfer, uint8_t *memory, uint8_t *data,
                     const uint8_t *expected) {
  uint64_t old = 0;
  uint64_t operand = 0;
  memcpy(&old, memory, transfer->bytes);
  memcpy(&operand, data, transfer->bytes);
  uint64_t result = combine(transfer->atomic, 8 * transfer->bytes, old, operand);
  if (!transfer_compares(transfer) || memcmp(memory, expected, transfer->bytes) == 0)
    memcpy(memory, &result, transfer->bytes);
  memcpy(data, &old, transfer->bytes);
}
