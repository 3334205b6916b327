// Executes ALU instructions: fetches the sources, applies the opcode's row, places the result.
#include "sim/amd/alu.h"

#include <string.h>

#include "sim/amd/arithmetic.h"

static const operand_t exec_operand = {.kind = OPERAND_REGISTER, .reg = REG_EXEC, .count = 2};

void alu_compute_scalar(const instruction_t *instruction, registers_t *registers) {
  const alu_form_t *form = form_of(instruction);
  const opcode_t *opcode = form->opcode;
  uint64_t sources[3] = {0};
  for (int i = 0; i < form->source_count; ++i)
    sources[i] = operand_value(&form->sources[i], registers, 0);
  bool flag = registers->scalar[REG_SCC] != 0;
  uint64_t result = opcode->evaluate(sources[0], sources[1], sources[2], &flag);
  if (opcode->traits & FLAG_NONZERO) flag = low_bits(result, type_bits(opcode->result)) != 0;
  if (opcode->traits & COMPARES) flag = (result & form->relations) != 0;
  if (opcode->traits & SAVES_EXEC) {
    operand_assign(&exec_operand, registers, 0, result);
    result = sources[1];
  }
  if (form->result) operand_assign(form->result, registers, 0, result);
  registers->scalar[REG_SCC] = flag;
}

static void read_lanes(const operand_t *operand, const registers_t *registers,
                       uint64_t values[LANES]) {
  if (operand_is_vector(operand) && operand->count == 1) {
    const uint32_t *lanes = registers->vector[operand->reg - REG_VGPR];
    for (int lane = 0; lane < LANES; ++lane) values[lane] = lanes[lane];
    return;
  }
  for (int lane = 0; lane < LANES; ++lane) values[lane] = operand_value(operand, registers, lane);
}

static void apply_source_modifiers(const operand_t *operand, type_t type, source_part_t part,
                                   uint64_t values[LANES]) {
  uint64_t sign = 1ULL << ((part.is_half || type == TYPE_H2 ? 16 : type_bits(type)) - 1);
  uint64_t keep = low_bits(~0ULL, part.field.width) & ~(operand->absolute ? sign : 0);
  uint64_t flip = part.negate ? sign : 0;
  for (int lane = 0; lane < LANES; ++lane)
    values[lane] = (values[lane] >> part.field.shift & keep) ^ flip;
  for (int lane = 0; operand->sign_extend && lane < LANES; ++lane)
    values[lane] = (uint64_t)sign_extend(values[lane], part.field.width);
  for (int lane = 0; part.is_half && lane < LANES; ++lane)
    values[lane] = f32_bits(f16_from_bits(values[lane]));
}

static double clamp_unit(double number) { return number > 0 ? fmin(number, 1) : 0; }

static uint64_t clamp(type_t type, uint64_t result) {
  if (type == TYPE_F16) return f16_bits(clamp_unit(f16_from_bits(result)));
  if (type == TYPE_F32) return f32_bits((float)clamp_unit(f32_from_bits(result)));
  if (type == TYPE_F64) return f64_bits(clamp_unit(f64_from_bits(result)));
  int64_t high = (int64_t)low_bits(~0ULL, type_bits(type) - type_is_signed(type));
  return (uint64_t)median((int64_t)result, type_is_signed(type) ? ~high : 0, high);
}

static bool is_infinite(type_t type, uint64_t bits) {
  return type == TYPE_F16 ? isinf(f16_from_bits(bits))
                          : type == TYPE_F32 && isinf(f32_from_bits(bits));
}

// An f16 is infinite only if a source was. The largest number has the code before infinity's.
static uint64_t saturate_half(const opcode_t *opcode, uint64_t sources[3][LANES], int lane,
                              uint64_t result) {
  for (int i = 0; i < 3; ++i)
    if (is_infinite(opcode->sources[i], sources[i][lane])) return result;
  return result - is_infinite(TYPE_F16, result);
}

typedef struct {
  uint64_t active;  // EXEC, less the lanes that DPP turns off.
  uint64_t flags;
  uint64_t results[LANES];
} outcome_t;

static void compute_part(const alu_form_t *form, int part, const registers_t *registers,
                         outcome_t *outcome) {
  const opcode_t *opcode = form->opcode;
  uint64_t sources[3][LANES];
  for (int i = 0; i < 3; ++i) {
    if (i >= form->source_count) {
      memset(sources[i], 0, sizeof sources[i]);
      continue;
    }
    read_lanes(&form->sources[i], registers, sources[i]);
    if (i == 0 && form->dpp.enabled)
      outcome->active = dpp_move(&form->dpp, outcome->active, *sources);
    apply_source_modifiers(&form->sources[i], opcode->sources[i], form->parts[part][i], sources[i]);
  }
  uint64_t flags_in = form->flag_in ? operand_value(form->flag_in, registers, 0) : 0;
  if (registers->saturates && opcode->traits & FLAG_IS_MODE) flags_in = ~0ULL;
  bool saturates_half = registers->saturates && opcode->result == TYPE_F16;
  int bits = type_bits(opcode->result);
  FOR_EACH_LANE(lane, outcome->active) {
    bool flag = has_lane(flags_in, lane);
    uint64_t result = opcode->evaluate(sources[0][lane], sources[1][lane], sources[2][lane], &flag);
    if (opcode->traits & COMPARES) flag = (result & form->relations) != 0;
    if (saturates_half) result = saturate_half(opcode, sources, lane, result);
    if (form->clamps) result = clamp(opcode->result, result);
    outcome->flags |= (uint64_t)flag << lane;
    outcome->results[lane] |= low_bits(result, bits) << (part * bits);
  }
}

static uint64_t place_result(const alu_form_t *form, uint64_t result, uint64_t old) {
  field_t field = form->result_field;
  if (form->rest == REST_SIGN_EXTENDED)
    return (uint64_t)sign_extend(result, field.width) << field.shift;
  uint64_t mask = low_bits(~0ULL, field.width) << field.shift;
  return (result << field.shift & mask) | (form->rest == REST_KEPT ? old & ~mask : 0);
}

static void write_results(const alu_form_t *form, const outcome_t *outcome,
                          registers_t *registers) {
  uint32_t (*target)[LANES] = &registers->vector[form->result->reg - REG_VGPR];
  if (form->result->count == 1) {
    FOR_EACH_LANE(lane, outcome->active) {
      target[0][lane] = (uint32_t)place_result(form, outcome->results[lane], target[0][lane]);
    }
    return;
  }
  FOR_EACH_LANE(lane, outcome->active) {
    target[0][lane] = (uint32_t)outcome->results[lane];
    target[1][lane] = (uint32_t)(outcome->results[lane] >> 32);
  }
}

void alu_compute_vector(const instruction_t *instruction, registers_t *registers) {
  const alu_form_t *form = form_of(instruction);
  outcome_t outcome = {.active = registers_exec(registers)};
  for (int part = 0; part < form->part_count; ++part) compute_part(form, part, registers, &outcome);
  if (form->result) write_results(form, &outcome, registers);
  if (form->flag_out) operand_assign(form->flag_out, registers, 0, outcome.flags);
  if (form->sets_exec) operand_assign(&exec_operand, registers, 0, outcome.flags);
}
