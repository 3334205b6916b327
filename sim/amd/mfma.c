// Matrix instructions, D = A * B + C, with the lane layouts of AMD's matrix instruction calculator.
// Products are summed in double precision: the hardware's order of rounding is not modelled.
#include <string.h>

#include "base/dtype.h"
#include "sim/amd/bits.h"
#include "sim/amd/instruction.h"

typedef enum {
  INPUT_I8,
  INPUT_FP8,
  INPUT_BF8,
  INPUT_F16,
  INPUT_BF16,
  INPUT_F32,
  INPUT_F64
} input_t;

typedef struct {
  const char *name;
  int size, depth;  // D is size x size; A is size x depth.
  input_t a, b;
  int cycles;
} shape_t;

static const shape_t shapes[] = {
    {"v_mfma_f32_32x32x8_f16", 32, 8, INPUT_F16, INPUT_F16, 32},
    {"v_mfma_f32_16x16x16_f16", 16, 16, INPUT_F16, INPUT_F16, 16},
    {"v_mfma_f32_32x32x8_bf16", 32, 8, INPUT_BF16, INPUT_BF16, 32},
    {"v_mfma_f32_16x16x16_bf16", 16, 16, INPUT_BF16, INPUT_BF16, 16},
    {"v_mfma_f32_32x32x2_f32", 32, 2, INPUT_F32, INPUT_F32, 64},
    {"v_mfma_f32_16x16x4_f32", 16, 4, INPUT_F32, INPUT_F32, 32},
    {"v_mfma_i32_32x32x16_i8", 32, 16, INPUT_I8, INPUT_I8, 32},
    {"v_mfma_i32_16x16x32_i8", 16, 32, INPUT_I8, INPUT_I8, 16},
    {"v_mfma_f64_16x16x4_f64", 16, 4, INPUT_F64, INPUT_F64, 32},
    {"v_mfma_f32_32x32x16_fp8_fp8", 32, 16, INPUT_FP8, INPUT_FP8, 32},
    {"v_mfma_f32_16x16x32_fp8_fp8", 16, 32, INPUT_FP8, INPUT_FP8, 16},
    {"v_mfma_f32_32x32x16_fp8_bf8", 32, 16, INPUT_FP8, INPUT_BF8, 32},
    {"v_mfma_f32_16x16x32_fp8_bf8", 16, 32, INPUT_FP8, INPUT_BF8, 16},
    {"v_mfma_f32_32x32x16_bf8_fp8", 32, 16, INPUT_BF8, INPUT_FP8, 32},
    {"v_mfma_f32_16x16x32_bf8_fp8", 16, 32, INPUT_BF8, INPUT_FP8, 16},
    {"v_mfma_f32_32x32x16_bf8_bf8", 32, 16, INPUT_BF8, INPUT_BF8, 32},
    {"v_mfma_f32_16x16x32_bf8_bf8", 16, 32, INPUT_BF8, INPUT_BF8, 16},
};

enum { MAX_SIZE = 32, MAX_DEPTH = 32, STRIP = 16 };

INSTRUCTION_FORM(shape_t)

static double input_element(input_t input, uint64_t bits, int index) {
  switch (input) {
    case INPUT_I8: return (double)sign_extend(bits >> (8 * index), 8);
    case INPUT_FP8: return dtype_decode_float(TD_DTYPE_F8E4M3FNUZ, bits >> (8 * index) & 0xff);
    case INPUT_BF8: return dtype_decode_float(TD_DTYPE_F8E5M2FNUZ, bits >> (8 * index) & 0xff);
    case INPUT_F16: return f16_from_bits(bits >> (16 * index));
    case INPUT_BF16: return f32_from_bits(bits >> (16 * index) << 16);
    case INPUT_F32: return f32_from_bits(bits);
    default: return f64_from_bits(bits);
  }
}

// A lane holds consecutive k of row (for A) or column (for B) `lane % size`.
static void unpack(const shape_t *shape, input_t input, const operand_t *operand,
                   const registers_t *registers, double matrix[MAX_DEPTH][MAX_SIZE]) {
  int per_lane = shape->size * shape->depth / LANES;
  for (int group = 0, lane = 0; lane < LANES; ++group) {
    for (int position = 0; position < shape->size; ++position, ++lane) {
      uint64_t bits = operand_value(operand, registers, lane);
      for (int index = 0; index < per_lane; ++index)
        matrix[(group * per_lane) + index][position] = input_element(input, bits, index);
    }
  }
}

// The row of D in a lane's result number `index`. The column is `lane % size`.
static int result_row(const shape_t *shape, int lane, int index) {
  int groups = LANES / shape->size;
  int group = lane / shape->size;
  if (shape->a == INPUT_F64) return (groups * index) + group;
  return (4 * groups * (index / 4)) + (4 * group) + (index % 4);
}

static uint64_t accumulate(input_t input, uint64_t bits, double sum) {
  if (input == INPUT_I8) return bits + (uint64_t)(int64_t)sum;
  if (input == INPUT_F64) return f64_bits(f64_from_bits(bits) + sum);
  return f32_bits((float)(f32_from_bits(bits) + sum));
}

static void multiply_strip(int depth, double a[MAX_DEPTH][MAX_SIZE], double b[MAX_DEPTH][MAX_SIZE],
                           int row, int column, double sums[STRIP]) {
  double strip[STRIP] = {0};
  for (int k = 0; k < depth; ++k)
    for (int i = 0; i < STRIP; ++i) strip[i] += a[k][row] * b[k][column + i];
  memcpy(sums, strip, sizeof strip);
}

// EXEC does not apply. D may overlap the sources, so it is written last.
static void compute(const instruction_t *instruction, registers_t *registers) {
  const shape_t *shape = form_of(instruction);
  double a[MAX_DEPTH][MAX_SIZE];
  double b[MAX_DEPTH][MAX_SIZE];
  unpack(shape, shape->a, &instruction->operands[1], registers, a);
  unpack(shape, shape->b, &instruction->operands[2], registers, b);
  const operand_t *result = &instruction->operands[0];
  uint32_t d[MAX_SIZE * MAX_SIZE / LANES][LANES];
  operand_t c = instruction->operands[3];
  c.count = shape->a == INPUT_F64 ? 2 : 1;
  for (int reg = 0; reg < result->count; reg += c.count, c.reg += c.count) {
    double sums[LANES];
    for (int lane = 0; lane < LANES; lane += STRIP) {
      int row = result_row(shape, lane, reg / c.count);
      multiply_strip(shape->depth, a, b, row, lane % shape->size, &sums[lane]);
    }
    for (int lane = 0; lane < LANES; ++lane) {
      uint64_t bits = accumulate(shape->a, operand_value(&c, registers, lane), sums[lane]);
      d[reg][lane] = (uint32_t)bits;
      if (c.count == 2) d[reg + 1][lane] = (uint32_t)(bits >> 32);
    }
  }
  memcpy(registers->vector[result->reg - REG_VGPR], d, result->count * sizeof d[0]);
}

bool mfma_bind(instruction_t *instruction) {
  for (int i = 0; i < COUNT_OF(shapes); ++i) {
    if (strcmp(instruction->mnemonic, shapes[i].name) != 0) continue;
    *form_of(instruction) = shapes[i];
    instruction->compute = compute;
    instruction->unit = UNIT_MFMA;
    instruction->cycles = shapes[i].cycles;
    instruction_writes(instruction, &instruction->operands[0]);
    for (int index = 1; index < instruction->operand_count; ++index) {
      operand_t *operand = &instruction->operands[index];
      instruction_reads(instruction, operand);
      if (operand->kind != OPERAND_REAL) continue;
      bool is_wide = shapes[i].a == INPUT_F64;
      operand->bits = is_wide ? f64_bits(operand->real) : f32_bits((float)operand->real);
    }
    return true;
  }
  return false;
}
