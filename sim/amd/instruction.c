// Splits the disassembler's text into a mnemonic, operands and modifiers.
#include "sim/amd/instruction.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool skip_prefix(const char **text, const char *prefix) {
  size_t length = strlen(prefix);
  if (strncmp(*text, prefix, length) != 0) return false;
  *text += length;
  return true;
}

static bool parse_named_register(const char *text, operand_t *operand) {
  static const struct {
    const char *name;
    int reg, count;
  } named[] = {
      {"vcc_lo", REG_VCC, 1},   {"vcc_hi", REG_VCC + 1, 1},   {"vcc", REG_VCC, 2},
      {"exec_lo", REG_EXEC, 1}, {"exec_hi", REG_EXEC + 1, 1}, {"exec", REG_EXEC, 2},
      {"m0", REG_M0, 1},        {"src_scc", REG_SCC, 1},
  };
  for (int i = 0; i < COUNT_OF(named); ++i) {
    if (!skip_prefix(&text, named[i].name)) continue;
    operand->reg = named[i].reg;
    operand->count = named[i].count;
    return true;
  }
  return false;
}

// `v7` or `s[4:7]`.
static bool parse_numbered_register(const char *text, operand_t *operand) {
  if (!*text || !strchr("sva", *text) || !(isdigit(text[1]) || text[1] == '[')) return false;
  int file = *text == 's' ? 0 : *text == 'v' ? REG_VGPR : REG_AGPR;
  char *end = NULL;
  int first = (int)strtol(text + 1 + (text[1] == '['), &end, 10);
  int last = *end == ':' ? (int)strtol(end + 1, NULL, 10) : first;
  operand->reg = file + first;
  operand->count = last - first + 1;
  return true;
}

static bool parse_constant(const char *text, operand_t *operand) {
  skip_prefix(&text, "lit(");  // An inline constant, but encoded as a 32-bit literal.
  if (!isdigit(text[*text == '-'])) return false;
  char *end = NULL;
  operand->bits = strtoull(text, &end, 0);
  operand->kind = *end == '.' ? OPERAND_REAL : OPERAND_INTEGER;
  operand->real = strtod(text, NULL);
  return true;
}

static bool parse_operand(const char *text, size_t length, operand_t *operand) {
  *operand = (operand_t){0};
  if (length == 3 && skip_prefix(&text, "off")) return true;
  operand->sign_extend = skip_prefix(&text, "sext(");
  operand->negate = skip_prefix(&text, "neg(") || (!isdigit(text[1]) && skip_prefix(&text, "-"));
  operand->absolute = skip_prefix(&text, "|");
  operand->kind = OPERAND_REGISTER;
  return parse_named_register(text, operand) || parse_numbered_register(text, operand) ||
         parse_constant(text, operand);
}

static void parse_modifier(const char *text, modifier_t *modifier) {
  int length = (int)strcspn(text, ":(, ");
  (void)snprintf(modifier->name, sizeof modifier->name, "%.*s", length, text);
  text += length;
  modifier->word = text;
  if (*text != ':' && *text != '(') return;
  modifier->word = ++text;
  bool is_list = skip_prefix(&text, "[");
  for (int i = 0; i < COUNT_OF(modifier->values); ++i) {
    char *end = NULL;
    modifier->values[i] = (int)strtol(text, &end, 0);
    if (!is_list || *end != ',') break;
    text = end + 1;
  }
}

static void parse_mnemonic(const char *text, size_t length, char mnemonic[MAX_NAME]) {
  static const char *const encodings[] = {"_e32", "_e64", "_dpp", "_sdwa"};
  (void)snprintf(mnemonic, MAX_NAME, "%.*s", (int)length, text);
  char *suffix = strrchr(mnemonic, '_');
  for (int i = 0; suffix && i < COUNT_OF(encodings); ++i)
    if (strcmp(suffix, encodings[i]) == 0) *suffix = '\0';
}

bool instruction_parse(instruction_t *instruction) {
  const char *text = instruction->text;
  size_t length = strcspn(text, " ");
  parse_mnemonic(text, length, instruction->mnemonic);
  for (text += length; *(text += strspn(text, " ")); text += length) {
    length = strcspn(text, " ");
    if (instruction->operand_count == MAX_OPERANDS) return false;
    if (instruction->modifier_count == MAX_MODIFIERS) return false;
    operand_t operand;
    if (parse_operand(text, length - (text[length - 1] == ','), &operand))
      instruction->operands[instruction->operand_count++] = operand;
    else
      parse_modifier(text, &instruction->modifiers[instruction->modifier_count++]);
  }
  return true;
}

const modifier_t *instruction_take(instruction_t *instruction, const char *name) {
  for (int i = 0; i < instruction->modifier_count; ++i) {
    modifier_t *modifier = &instruction->modifiers[i];
    if (strcmp(modifier->name, name) != 0) continue;
    modifier->taken = true;
    return modifier;
  }
  return NULL;
}

int instruction_take_value(instruction_t *instruction, const char *name, int absent) {
  const modifier_t *modifier = instruction_take(instruction, name);
  return modifier ? modifier->values[0] : absent;
}

void instruction_reads(instruction_t *instruction, const operand_t *operand) {
  if (operand->kind == OPERAND_REGISTER)
    regset_add(&instruction->reads, operand->reg, operand->count);
}

void instruction_writes(instruction_t *instruction, const operand_t *operand) {
  if (operand->kind == OPERAND_REGISTER)
    regset_add(&instruction->writes, operand->reg, operand->count);
}
