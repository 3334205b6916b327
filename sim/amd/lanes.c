// Instructions that move data between lanes, or that depend on a lane's number.
#include <string.h>

#include "sim/amd/bits.h"
#include "sim/amd/instruction.h"

typedef struct {
  uint32_t offset;
} lanes_form_t;

INSTRUCTION_FORM(lanes_form_t)

static uint32_t source(const instruction_t *instruction, int index, const registers_t *registers,
                       int lane) {
  return (uint32_t)operand_value(&instruction->operands[index], registers, lane);
}

static void write_active(const instruction_t *instruction, registers_t *registers,
                         const uint32_t values[LANES]) {
  FOR_EACH_LANE(lane, registers_exec(registers)) {
    operand_assign(instruction->operands, registers, lane, values[lane]);
  }
}

static void read_first_lane(const instruction_t *instruction, registers_t *registers) {
  uint64_t exec = registers_exec(registers);
  int lane = exec ? __builtin_ctzll(exec) : 0;
  operand_assign(instruction->operands, registers, 0, source(instruction, 1, registers, lane));
}

static void read_lane(const instruction_t *instruction, registers_t *registers) {
  int lane = (int)(source(instruction, 2, registers, 0) % LANES);
  operand_assign(instruction->operands, registers, 0, source(instruction, 1, registers, lane));
}

static void write_lane(const instruction_t *instruction, registers_t *registers) {
  int lane = (int)(source(instruction, 2, registers, 0) % LANES);
  operand_assign(instruction->operands, registers, lane, source(instruction, 1, registers, 0));
}

static void swap(const instruction_t *instruction, registers_t *registers) {
  FOR_EACH_LANE(lane, registers_exec(registers)) {
    uint32_t first = source(instruction, 0, registers, lane);
    operand_assign(&instruction->operands[0], registers, lane,
                   source(instruction, 1, registers, lane));
    operand_assign(&instruction->operands[1], registers, lane, first);
  }
}

static void count_lower_lanes(const instruction_t *instruction, registers_t *registers, int first) {
  uint32_t counts[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    uint64_t mask = (uint64_t)source(instruction, 1, registers, lane) << first;
    counts[lane] =
        __builtin_popcountll(low_bits(mask, lane)) + source(instruction, 2, registers, lane);
  }
  write_active(instruction, registers, counts);
}

static void count_low(const instruction_t *instruction, registers_t *registers) {
  count_lower_lanes(instruction, registers, 0);
}

static void count_high(const instruction_t *instruction, registers_t *registers) {
  count_lower_lanes(instruction, registers, 32);
}

static int addressed_lane(const instruction_t *instruction, const registers_t *registers,
                          int lane) {
  return (int)((source(instruction, 1, registers, lane) + form_of(instruction)->offset) / 4 %
               LANES);
}

static void pull(const instruction_t *instruction, registers_t *registers) {
  uint32_t values[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    int from = addressed_lane(instruction, registers, lane);
    bool is_active = has_lane(registers_exec(registers), from);
    values[lane] = is_active ? source(instruction, 2, registers, from) : 0;
  }
  write_active(instruction, registers, values);
}

static void push(const instruction_t *instruction, registers_t *registers) {
  uint32_t values[LANES] = {0};
  FOR_EACH_LANE(lane, registers_exec(registers)) {
    values[addressed_lane(instruction, registers, lane)] = source(instruction, 2, registers, lane);
  }
  write_active(instruction, registers, values);
}

enum { SWIZZLE_QUADS = 0x8000, SWIZZLE_ROTATE = 0xc000 };

static int swizzled_lane(int pattern, int lane) {
  if (pattern & SWIZZLE_QUADS) return (lane & -4) | (pattern >> (2 * (lane & 3)) & 3);
  return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

static void swizzle(const instruction_t *instruction, registers_t *registers) {
  uint32_t values[LANES];
  for (int lane = 0; lane < LANES; ++lane) {
    int from = swizzled_lane((int)form_of(instruction)->offset, lane);
    bool is_active = has_lane(registers_exec(registers), from);
    values[lane] = is_active ? source(instruction, 1, registers, from) : 0;
  }
  write_active(instruction, registers, values);
}

static const struct {
  const char *name;
  void (*compute)(const instruction_t *, registers_t *);
  unit_t unit;
  int cycles;
} opcodes[] = {
    {"v_readfirstlane_b32", read_first_lane, UNIT_VALU, 4},
    {"v_readlane_b32", read_lane, UNIT_VALU, 4},
    {"v_writelane_b32", write_lane, UNIT_VALU, 4},
    {"v_swap_b32", swap, UNIT_VALU, 8},
    {"v_mbcnt_lo_u32_b32", count_low, UNIT_VALU, 4},
    {"v_mbcnt_hi_u32_b32", count_high, UNIT_VALU, 4},
    {"ds_bpermute_b32", pull, UNIT_LDS, 2},
    {"ds_permute_b32", push, UNIT_LDS, 2},
    {"ds_swizzle_b32", swizzle, UNIT_LDS, 2},
};

static void bind_offset(instruction_t *instruction) {
  // From the encoding, because the disassembler prints a swizzle's offset symbolically.
  uint32_t offset = instruction->first_word & 0xffff;
  form_of(instruction)->offset = offset;
  instruction->queue = QUEUE_LDS;
  if (instruction->compute != swizzle || offset < SWIZZLE_ROTATE)
    instruction_take(instruction, "offset");
}

bool lanes_bind(instruction_t *instruction) {
  for (int i = 0; i < COUNT_OF(opcodes); ++i) {
    if (strcmp(instruction->mnemonic, opcodes[i].name) != 0) continue;
    instruction->compute = opcodes[i].compute;
    instruction->unit = opcodes[i].unit;
    instruction->cycles = opcodes[i].cycles;
    instruction_writes(instruction, &instruction->operands[0]);
    if (instruction->compute == swap) instruction_writes(instruction, &instruction->operands[1]);
    for (int index = 1; index < instruction->operand_count; ++index) {
      operand_t *operand = &instruction->operands[index];
      if (operand->kind == OPERAND_REAL) operand->bits = f32_bits((float)operand->real);
      instruction_reads(instruction, operand);
    }
    if (instruction->unit == UNIT_LDS) bind_offset(instruction);
    return true;
  }
  return false;
}
