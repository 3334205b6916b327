#include "sim/amd/wave.h"

#include <string.h>

static uint32_t *storage(registers_t *registers, int reg) {
  return reg < REG_VGPR ? &registers->scalar[reg] : registers->vector[reg - REG_VGPR];
}

static size_t storage_bytes(int reg) { return sizeof(uint32_t) * (reg < REG_VGPR ? 1 : LANES); }

static void refresh_twins(wave_t *wave, const regset_t *registers) {
  FOR_EACH_REGISTER(reg, registers) {
    if (regset_has(&wave->unset, reg)) continue;
    memcpy(storage(&wave->registers[TWIN], reg), storage(&wave->registers[REAL], reg),
           storage_bytes(reg));
  }
}

static void compare_twins(wave_t *wave, const regset_t *registers) {
  FOR_EACH_REGISTER(reg, registers) {
    regset_remove(&wave->unset, reg);
    if (memcmp(storage(&wave->registers[TWIN], reg), storage(&wave->registers[REAL], reg),
               storage_bytes(reg)) != 0)
      regset_add(&wave->unset, reg, 1);
  }
  if (regset_has(&wave->unset, REG_EXEC) || regset_has(&wave->unset, REG_EXEC + 1))
    wave_report(wave, "unset data: it decides which lanes run");
}

static void execute(wave_t *wave, instruction_t *instruction) {
  if (instruction->compute && !regset_meets(&instruction->uses, &wave->unset)) {
    instruction->compute(instruction, &wave->registers[REAL]);
    return;
  }
  refresh_twins(wave, &instruction->uses);
  if (instruction->compute) {
    instruction->compute(instruction, &wave->registers[REAL]);
    instruction->compute(instruction, &wave->registers[TWIN]);
  } else {
    instruction->perform(instruction, wave);
  }
  compare_twins(wave, &instruction->writes);
}

const instruction_t *wave_run(wave_t *wave, int64_t limit) {
  finding_t *finding = wave->group->finding;
  for (; wave->state == WAVE_RUNNING && limit > 0; --limit) {
    instruction_t *instruction = decoder_fetch(&wave->group->kernel->decoder, wave->pc, finding);
    if (finding_exists(finding) || !waits_check(&wave->waits, instruction, finding))
      return instruction;
    wave->pc += instruction->size;
    ++instruction->counted.executions;
    if (instruction->queue != QUEUE_NONE) waits_issue(&wave->waits, instruction);
    execute(wave, instruction);
    if (finding_exists(finding)) return instruction;
  }
  return NULL;
}
