// Works out an ALU instruction's form: its row in opcodes_*.def, the role of each operand, and its
// modifiers.
#include <stdio.h>
#include <string.h>

#include "sim/amd/alu.h"
#include "sim/amd/bits.h"

enum { VALU_CYCLES = 4, TRANSCENDENTAL_CYCLES = 16 };

static const struct {
  const char *name;
  unsigned relations;
} conditions[] = {
    {"lt_", LESS},
    {"le_", LESS | EQUAL},
    {"eq_", EQUAL},
    {"ge_", GREATER | EQUAL},
    {"gt_", GREATER},
    {"lg_", LESS | GREATER},
    {"ne_", LESS | GREATER},
    {"o_", LESS | EQUAL | GREATER},
    {"u_", UNORDERED},
    {"nlt_", UNORDERED | GREATER | EQUAL},
    {"nle_", UNORDERED | GREATER},
    {"neq_", UNORDERED | LESS | GREATER},
    {"nge_", UNORDERED | LESS},
    {"ngt_", UNORDERED | LESS | EQUAL},
    {"nlg_", UNORDERED | EQUAL},
};

static const opcode_t *find_joined(const char *prefix, const char *rest) {
  char name[2 * MAX_NAME];
  (void)snprintf(name, sizeof name, "%s%s", prefix, rest);
  return opcode_find(name);
}

static const opcode_t *find_comparison(const char *prefix, const char *rest, alu_form_t *form) {
  for (int i = 0; i < COUNT_OF(conditions); ++i) {
    if (!skip_prefix(&rest, conditions[i].name)) continue;
    form->relations = conditions[i].relations;
    break;
  }
  return find_joined(prefix, rest);
}

static const opcode_t *find_row(const char *name, alu_form_t *form) {
  const opcode_t *opcode = opcode_find(name);
  if (opcode) return opcode;
  form->sets_exec = skip_prefix(&name, "v_cmpx_");
  if (form->sets_exec || skip_prefix(&name, "v_cmp_")) return find_comparison("v_cmp_", name, form);
  if (skip_prefix(&name, "s_cmp_")) return find_comparison("s_cmp_", name, form);
  if (skip_prefix(&name, "s_cmpk_")) return find_comparison("s_cmpk_", name, form);
  form->part_count = 2;
  return skip_prefix(&name, "v_pk_") ? find_joined("v_", name) : NULL;
}

static uint64_t constant_bits(const operand_t *operand, type_t type) {
  if (operand->kind == OPERAND_REAL) {
    if (type == TYPE_F16 || type == TYPE_H2) return f16_bits(operand->real);
    return type_bits(type) == 64 ? f64_bits(operand->real) : f32_bits((float)operand->real);
  }
  int64_t value = (int64_t)operand->bits;
  if (value >= -16 && value <= 64) return operand->bits;
  // A literal has 32 bits, whatever the operand's width.
  if (type == TYPE_F64) return operand->bits << 32;
  return type == TYPE_I64 ? (uint64_t)sign_extend(operand->bits, 32) : low_bits(operand->bits, 32);
}

// The assembly lists operands in the order result, flag out, sources, flag in. Implicit operands
// are appended, so that they fit that order too.
static void assign_roles(instruction_t *instruction, alu_form_t *form, bool is_vector) {
  const opcode_t *opcode = form->opcode;
  operand_t *next = instruction->operands;
  operand_t *end = next + instruction->operand_count;
  if (opcode->result != TYPE_NO) form->result = next++;
  if (is_vector && opcode->traits & (FLAG_OUT | COMPARES)) form->flag_out = next++;
  if (opcode->traits & ACCUMULATES) *end++ = instruction->operands[0];
  if (opcode->traits & SAVES_EXEC) *end++ = operand_register(REG_EXEC, 2);
  form->sources = next;
  for (; form->source_count < 3 && opcode->sources[form->source_count] != TYPE_NO; ++next) {
    next->bits = constant_bits(next, opcode->sources[form->source_count++]);
    instruction_reads(instruction, next);
  }
  if (is_vector && opcode->traits & FLAG_IN) {
    if (next == end) *next = operand_register(REG_VCC, 2);
    form->flag_in = next;
    instruction_reads(instruction, next);
  }
  if (form->result) instruction_writes(instruction, form->result);
  if (form->flag_out) instruction_writes(instruction, form->flag_out);
  if (form->sets_exec || opcode->traits & SAVES_EXEC) regset_add(&instruction->writes, REG_EXEC, 2);
}

static const int *take_list(instruction_t *instruction, const char *name, const int *absent) {
  const modifier_t *modifier = instruction_take(instruction, name);
  return modifier ? modifier->values : absent;
}

static const int zeros[4] = {0};
static const int ones[4] = {1, 1, 1, 1};

static void select_packed(instruction_t *instruction, alu_form_t *form) {
  uint8_t width = (uint8_t)type_bits(form->opcode->result);
  for (int part = 0; part < 2; ++part) {
    const int *high = take_list(instruction, part ? "op_sel_hi" : "op_sel", part ? ones : zeros);
    const int *negate = take_list(instruction, part ? "neg_hi" : "neg_lo", zeros);
    for (int i = 0; i < form->source_count; ++i)
      form->parts[part][i] = (source_part_t){{(uint8_t)(high[i] * width), width}, negate[i] != 0};
  }
}

static void select_halves(instruction_t *instruction, alu_form_t *form) {
  const opcode_t *opcode = form->opcode;
  // The dot products take whole registers; their op_sel means something else.
  bool is_dot = strncmp(opcode->name, "v_dot", 5) == 0;
  const int *high = is_dot ? zeros : take_list(instruction, "op_sel", zeros);
  const int *is_half = opcode->traits & MIXES ? take_list(instruction, "op_sel_hi", zeros) : zeros;
  for (int i = 0; i < form->source_count; ++i) {
    int half = opcode->result == TYPE_U64 ? 32 : 16;  // v_pk_mov_b32 chooses among dwords.
    bool is_whole = opcode->traits & MIXES && !is_half[i];
    operand_t *source = &instruction->operands[&form->sources[i] - instruction->operands];
    if (is_half[i] && source->kind == OPERAND_REAL) source->bits = constant_bits(source, TYPE_F16);
    field_t field = {(uint8_t)(is_whole ? 0 : high[i] * half), 64};
    form->parts[0][i] = (source_part_t){field, form->sources[i].negate, is_half[i] != 0};
  }
  if (!(opcode->traits & KEEPS_HALF)) return;
  bool to_high = high[form->source_count] || strcmp(opcode->name, "v_fma_mixhi_f16") == 0;
  form->result_field = (field_t){to_high ? 16 : 0, 16};
  form->rest = REST_KEPT;
}

static void take_sdwa_field(instruction_t *instruction, const char *name, field_t *field) {
  const modifier_t *modifier = instruction_take(instruction, name);
  if (!modifier) return;
  const char *word = modifier->word;
  int width = skip_prefix(&word, "BYTE_") ? 8 : skip_prefix(&word, "WORD_") ? 16 : 32;
  *field = (field_t){(uint8_t)(width == 32 ? 0 : width * (*word - '0')), (uint8_t)width};
}

static void select_sdwa(instruction_t *instruction, alu_form_t *form) {
  take_sdwa_field(instruction, "src0_sel", &form->parts[0][0].field);
  take_sdwa_field(instruction, "src1_sel", &form->parts[0][1].field);
  take_sdwa_field(instruction, "dst_sel", &form->result_field);
  const modifier_t *unused = instruction_take(instruction, "dst_unused");
  const char *word = unused ? unused->word : "";
  if (skip_prefix(&word, "UNUSED_SEXT")) form->rest = REST_SIGN_EXTENDED;
  if (skip_prefix(&word, "UNUSED_PRESERVE")) form->rest = REST_KEPT;
}

static void bind_vector(instruction_t *instruction, alu_form_t *form) {
  const opcode_t *opcode = form->opcode;
  form->result_field = (field_t){0, 32};
  if (form->part_count == 2)
    select_packed(instruction, form);
  else
    select_halves(instruction, form);
  select_sdwa(instruction, form);
  dpp_bind(instruction, &form->dpp);
  if (type_is_float(opcode->result) || opcode->traits & SATURATES)
    form->clamps = instruction_take(instruction, "clamp") != NULL;
  instruction->unit = UNIT_VALU;
  instruction->cycles = opcode->traits & TRANSCENDENTAL ? TRANSCENDENTAL_CYCLES : VALU_CYCLES;
  instruction->compute = alu_compute_vector;
}

static void bind_scalar(instruction_t *instruction, unsigned traits) {
  if (traits & FLAG_IN) regset_add(&instruction->reads, REG_SCC, 1);
  if (traits & (FLAG_OUT | FLAG_NONZERO | COMPARES)) regset_add(&instruction->writes, REG_SCC, 1);
  instruction->unit = UNIT_SALU;
  instruction->compute = alu_compute_scalar;
}

bool alu_bind(instruction_t *instruction) {
  alu_form_t form = {.part_count = 1, .relations = 1};
  form.opcode = find_row(instruction->mnemonic, &form);
  if (!form.opcode) return false;
  bool is_vector = instruction->mnemonic[0] == 'v';
  assign_roles(instruction, &form, is_vector);
  if (is_vector)
    bind_vector(instruction, &form);
  else
    bind_scalar(instruction, form.opcode->traits);
  *form_of(instruction) = form;
  return true;
}
