// What a wave does as a whole: branches, waits, barriers and scalar loads.
#include <string.h>

#include "sim/amd/wave.h"

typedef struct {
  const char *name;
  void (*perform)(instruction_t *, wave_t *);
  operand_t tested;  // What a branch tests. An unconditional one has none, which reads as 0.
  bool if_nonzero;   // Branch if it is nonzero, rather than if it is zero.
  int vector_count, lgkm_count;  // How many operations a wait leaves unfinished.
} control_form_t;

INSTRUCTION_FORM(control_form_t)

// The value of a scalar operand, with a finding if it depends on unset data (see wave.h).
static uint64_t known_value(wave_t *wave, const operand_t *operand) {
  uint64_t value = operand_value(operand, &wave->registers[REAL], 0);
  if (value != operand_value(operand, &wave->registers[TWIN], 0))
    wave_report(wave, "unset data: it decides an address");
  return value;
}

static void do_nothing(instruction_t *instruction, wave_t *wave) {
  (void)instruction;
  (void)wave;
}

static void trap(instruction_t *instruction, wave_t *wave) {
  wave_report(wave, "the kernel raised trap %d", (int)instruction->operands[0].bits);
}

// Of the hardware's settings, only this one is modelled.
static void set_mode(instruction_t *instruction, wave_t *wave) {
  if (!strstr(instruction->text, "hwreg(HW_REG_MODE, 23, 1)"))
    wave_report(wave, "unknown operand: only the mode FP16_OVFL can be set");
  for (int world = 0; world < WORLDS; ++world)
    wave->registers[world].saturates = instruction->operands[2].bits & 1;
}

static void stop_at_barrier(instruction_t *instruction, wave_t *wave) {
  (void)instruction;
  wave->state = WAVE_AT_BARRIER;
}

static void end(instruction_t *instruction, wave_t *wave) {
  (void)instruction;
  waits_reset(&wave->waits);
  wave->state = WAVE_ENDED;
}

static void branch(instruction_t *instruction, wave_t *wave) {
  const control_form_t *form = form_of(instruction);
  bool is_nonzero = operand_value(&form->tested, &wave->registers[REAL], 0) != 0;
  if (is_nonzero != (operand_value(&form->tested, &wave->registers[TWIN], 0) != 0))
    wave_report(wave, "unset data: it decides a branch");
  if (is_nonzero == form->if_nonzero) wave->pc += 4 * (int64_t)(int16_t)instruction->first_word;
}

static void get_pc(instruction_t *instruction, wave_t *wave) {
  uint64_t address = (uintptr_t)wave->group->kernel->decoder.image + wave->pc;
  for (int world = 0; world < WORLDS; ++world)
    operand_assign(instruction->operands, &wave->registers[world], 0, address);
}

static void set_pc(instruction_t *instruction, wave_t *wave) {
  uint64_t target = known_value(wave, &instruction->operands[instruction->operand_count - 1]);
  if (instruction->operand_count == 2) get_pc(instruction, wave);
  wave->pc = target - (uintptr_t)wave->group->kernel->decoder.image;
}

static void wait_for_counts(instruction_t *instruction, wave_t *wave) {
  const control_form_t *form = form_of(instruction);
  waits_retire(&wave->waits, QUEUE_VECTOR, form->vector_count);
  waits_retire(&wave->waits, QUEUE_LDS, form->lgkm_count);
  // Scalar loads finish in any order, so only a count of zero says that a given one has.
  if (form->lgkm_count == 0) waits_retire(&wave->waits, QUEUE_SCALAR, 0);
}

// LLVM widens scalar loads past the end of an object, within its last cache line. Those bytes are
// unset data rather than a stray access.
static void load_scalars(instruction_t *instruction, wave_t *wave) {
  enum { CACHE_LINE = 64 };
  const operand_t *operands = instruction->operands;
  address_space_t *memory = wave->group->memory;
  uint64_t address =
      known_value(wave, &operands[1]) + known_value(wave, &operands[2]) + operands[3].bits;
  if (address % 4 != 0) wave_report(wave, "stray address: a scalar load is not aligned");
  bool line_is_valid = false;
  for (int byte = 0; byte < 4 * operands[0].count; ++byte, ++address) {
    const uint8_t *source = address_space_find(memory, address, 1, false);
    line_is_valid = source || (line_is_valid && address % CACHE_LINE != 0);
    if (!line_is_valid) address_space_report(memory, address, 1, wave->group->finding);
    for (int world = 0; world < WORLDS; ++world) {
      uint8_t *target = (uint8_t *)&wave->registers[world].scalar[operands[0].reg];
      target[byte] = source ? *source : (uint8_t)(unset_pattern(world) >> (8 * (byte % 4)));
    }
  }
}

static const control_form_t opcodes[] = {
    {"s_nop", do_nothing},
    {"v_nop", do_nothing},
    {"s_sleep", do_nothing},
    {"s_setprio", do_nothing},
    {"buffer_wbl2", do_nothing},
    {"buffer_inv", do_nothing},
    {"s_trap", trap},
    {"s_setreg_imm32_b32", set_mode},
    {"s_endpgm", end},
    {"s_barrier", stop_at_barrier},
    {"s_waitcnt", wait_for_counts},
    {"s_branch", branch},
    {"s_cbranch_scc0", branch, {OPERAND_REGISTER, REG_SCC, 1}, false},
    {"s_cbranch_scc1", branch, {OPERAND_REGISTER, REG_SCC, 1}, true},
    {"s_cbranch_vccz", branch, {OPERAND_REGISTER, REG_VCC, 2}, false},
    {"s_cbranch_vccnz", branch, {OPERAND_REGISTER, REG_VCC, 2}, true},
    {"s_cbranch_execz", branch, {OPERAND_REGISTER, REG_EXEC, 2}, false},
    {"s_cbranch_execnz", branch, {OPERAND_REGISTER, REG_EXEC, 2}, true},
    {"s_getpc_b64", get_pc},
    {"s_setpc_b64", set_pc},
    {"s_swappc_b64", set_pc},
    {"s_load_dword", load_scalars},
    {"s_load_dwordx2", load_scalars},
    {"s_load_dwordx4", load_scalars},
    {"s_load_dwordx8", load_scalars},
    {"s_load_dwordx16", load_scalars},
};

static void bind_modifiers(instruction_t *instruction, control_form_t *form) {
  if (form->perform == wait_for_counts) {
    form->vector_count = instruction_take_value(instruction, "vmcnt", QUEUE_LENGTH);
    form->lgkm_count = instruction_take_value(instruction, "lgkmcnt", QUEUE_LENGTH);
    instruction_take(instruction, "expcnt");
  } else if (form->perform == load_scalars) {
    instruction->operands[3].bits = instruction_take_value(instruction, "offset", 0);
    instruction_take(instruction, "glc");
    instruction->queue = QUEUE_SCALAR;
  } else if (form->perform == set_mode) {
    instruction_take(instruction, "hwreg");
  } else if (strncmp(form->name, "buffer_", 7) == 0) {
    instruction_take(instruction, "sc0");
    instruction_take(instruction, "sc1");
  }
}

bool control_bind(instruction_t *instruction) {
  for (int i = 0; i < COUNT_OF(opcodes); ++i) {
    if (strcmp(instruction->mnemonic, opcodes[i].name) != 0) continue;
    control_form_t *form = form_of(instruction);
    *form = opcodes[i];
    instruction->perform = form->perform;
    instruction->unit = UNIT_CONTROL;
    bind_modifiers(instruction, form);
    instruction_reads(instruction, &form->tested);
    int next = 0;
    if (form->perform == get_pc || instruction->operand_count > 1)
      instruction_writes(instruction, &instruction->operands[next++]);
    for (; next < instruction->operand_count; ++next)
      instruction_reads(instruction, &instruction->operands[next]);
    return true;
  }
  return false;
}
