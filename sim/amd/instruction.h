// A decoded instruction. LLVM's disassembler gives its text, `instruction_parse` splits that into
// operands and modifiers, and the unit that knows the mnemonic binds it to its behaviour.
#ifndef TDKIT_SIM_AMD_INSTRUCTION_H
#define TDKIT_SIM_AMD_INSTRUCTION_H

#include <stddef.h>

#include "base/numbers.h"
#include "sim/amd/registers.h"

typedef struct wave wave_t;
typedef struct instruction instruction_t;

enum { MAX_OPERANDS = 6, MAX_MODIFIERS = 10, MAX_NAME = 40, MAX_TEXT = 192 };

typedef enum { OPERAND_OFF, OPERAND_REGISTER, OPERAND_INTEGER, OPERAND_REAL } operand_kind_t;

typedef struct {
  operand_kind_t kind;
  int reg, count;
  uint64_t bits;  // Of a constant. For a float they are set in binding, once its type is known.
  double real;
  bool negate, absolute, sign_extend;
} operand_t;

// `name`, `name:1`, `name:[1,0]`, `name(1)` or `name:WORD`.
typedef struct {
  char name[MAX_NAME];
  const char *word;  // What follows the name in the instruction's text.
  int values[4];
  bool taken;
} modifier_t;

typedef enum {
  UNIT_SALU,
  UNIT_VALU,
  UNIT_MFMA,
  UNIT_LDS,
  UNIT_MEMORY,
  UNIT_CONTROL,
} unit_t;

// The hardware's counts of unfinished memory operations. LDS and scalar loads share lgkmcnt.
typedef enum { QUEUE_VECTOR, QUEUE_LDS, QUEUE_SCALAR, QUEUE_COUNT, QUEUE_NONE } queue_id_t;

struct instruction {
  char text[MAX_TEXT];
  char mnemonic[MAX_NAME];  // Without the suffix that names the encoding.
  uint32_t address;         // As llvm-objdump shows it.
  uint32_t first_word;
  int size;
  operand_t operands[MAX_OPERANDS];
  int operand_count;
  modifier_t modifiers[MAX_MODIFIERS];
  int modifier_count;

  // Set by binding. Exactly one of these two is set. `compute` depends only on registers, so wave.c
  // runs it in each world (see wave.h). `perform` may do anything, and must handle both worlds
  // itself.
  void (*compute)(const instruction_t *, registers_t *);
  void (*perform)(instruction_t *, wave_t *);
  _Alignas(8) unsigned char form[192];  // What the unit worked out while binding.
  unit_t unit;
  queue_id_t queue;
  regset_t reads, writes, uses;  // `uses` is their union.
  int cycles;
  bool is_bound;

  struct {
    uint64_t executions, lds_cycles, conflict_cycles;
  } counted;
};

// Declares `form_of`, through which a unit keeps its own type in `instruction_t.form`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INSTRUCTION_FORM(type)                                                       \
  _Static_assert(sizeof(type) <= sizeof((instruction_t){0}.form), "form too large"); \
  static type *form_of(const instruction_t *instruction) { return (type *)instruction->form; }
// NOLINTEND(bugprone-macro-parentheses)

// Fills the mnemonic, operands and modifiers from `text`. False if there are too many.
bool instruction_parse(instruction_t *instruction);

// Marks a modifier as understood and returns it, or NULL. One that nobody takes is an error.
const modifier_t *instruction_take(instruction_t *instruction, const char *name);
int instruction_take_value(instruction_t *instruction, const char *name, int absent);

// Notes that the instruction reads, or writes, an operand if it is a register.
void instruction_reads(instruction_t *instruction, const operand_t *operand);
void instruction_writes(instruction_t *instruction, const operand_t *operand);

// The units. Each returns false, having changed nothing, for a mnemonic that is not its own.
bool alu_bind(instruction_t *instruction);
bool control_bind(instruction_t *instruction);
bool global_bind(instruction_t *instruction);
bool lanes_bind(instruction_t *instruction);
bool lds_bind(instruction_t *instruction);
bool mfma_bind(instruction_t *instruction);

static inline operand_t operand_register(int reg, int count) {
  return (operand_t){.kind = OPERAND_REGISTER, .reg = reg, .count = count};
}

static inline bool operand_is_vector(const operand_t *operand) {
  return operand->kind == OPERAND_REGISTER && operand->reg >= REG_VGPR;
}

// The first 64 bits of an operand in one lane. `off` is 0.
static inline uint64_t operand_value(const operand_t *operand, const registers_t *registers,
                                     int lane) {
  if (operand->kind != OPERAND_REGISTER) return operand->bits;
  int reg = operand->reg;
  if (reg < REG_VGPR)
    return operand->count > 1 ? registers_pair(registers, reg) : registers->scalar[reg];
  uint64_t high = operand->count > 1 ? registers->vector[reg - REG_VGPR + 1][lane] : 0;
  return registers->vector[reg - REG_VGPR][lane] | high << 32;
}

// Sets an operand of one or two registers in one lane.
static inline void operand_assign(const operand_t *operand, registers_t *registers, int lane,
                                  uint64_t value) {
  for (int reg = operand->reg; reg < operand->reg + operand->count; ++reg, value >>= 32) {
    if (reg < REG_VGPR)
      registers->scalar[reg] = (uint32_t)value;
    else
      registers->vector[reg - REG_VGPR][lane] = (uint32_t)value;
  }
}

// Steps `*text` over `prefix` if it starts with it.
bool skip_prefix(const char **text, const char *prefix);

#endif
