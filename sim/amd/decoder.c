#include "sim/amd/decoder.h"

#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

bool decoder_open(decoder_t *decoder, finding_t *finding) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  decoder->disassembler = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx942", NULL, 0, NULL, NULL);
  if (!decoder->disassembler) return finding_report(finding, "LLVM cannot disassemble gfx942");
  decoder->decoded = (instruction_t **)calloc(decoder_slot_count(decoder), sizeof(instruction_t *));
  return decoder->decoded || finding_report(finding, "out of memory");
}

void decoder_close(decoder_t *decoder) {
  for (size_t i = 0; decoder->decoded && i < decoder_slot_count(decoder); ++i)
    free(decoder->decoded[i]);
  free((void *)decoder->decoded);
  if (decoder->disassembler) LLVMDisasmDispose(decoder->disassembler);
}

static bool disassemble(const decoder_t *decoder, uint64_t pc, instruction_t *instruction) {
  char *text = instruction->text;
  instruction->address = (uint32_t)pc;
  instruction->size = (int)LLVMDisasmInstruction(decoder->disassembler, decoder->image + pc,
                                                 decoder->end - pc, pc, text, MAX_TEXT);
  memcpy(&instruction->first_word, decoder->image + pc, sizeof instruction->first_word);
  size_t indent = strspn(text, "\t ");
  memmove(text, text + indent, MAX_TEXT - indent);
  return instruction->size > 0;
}

static bool check_registers(const decoder_t *decoder, const regset_t *uses, finding_t *finding) {
  if (regset_next(uses, REG_VGPR + decoder->vgpr_count) >= REG_AGPR &&
      regset_next(uses, REG_AGPR + decoder->agpr_count) == REG_COUNT)
    return true;
  return finding_report(finding, "stray register: the kernel has %d VGPRs and %d AGPRs",
                        decoder->vgpr_count, decoder->agpr_count);
}

static bool parse_and_bind(const decoder_t *decoder, instruction_t *instruction,
                           finding_t *finding) {
  instruction->queue = QUEUE_NONE;
  bool is_known = instruction_parse(instruction) &&
                  (control_bind(instruction) || lanes_bind(instruction) || mfma_bind(instruction) ||
                   lds_bind(instruction) || global_bind(instruction) || alu_bind(instruction));
  if (!is_known) return finding_report(finding, "unknown opcode %s", instruction->mnemonic);
  for (int i = 0; i < instruction->modifier_count; ++i) {
    const modifier_t *modifier = &instruction->modifiers[i];
    if (!modifier->taken)
      return finding_report(finding, "unknown operand or modifier %s", modifier->name);
  }
  if (instruction->unit != UNIT_SALU && instruction->unit != UNIT_CONTROL)
    regset_add(&instruction->reads, REG_EXEC, 2);
  instruction->uses = instruction->reads;
  regset_unite(&instruction->uses, &instruction->writes);
  return check_registers(decoder, &instruction->uses, finding);
}

instruction_t *decoder_fetch(decoder_t *decoder, uint64_t pc, finding_t *finding) {
  if (pc % 4 != 0 || (pc - decoder->begin) / 4 >= decoder_slot_count(decoder)) {
    finding_report(finding, "stray address: a jump to 0x%" PRIx64 ", outside the code", pc);
    return NULL;
  }
  instruction_t **slot = &decoder->decoded[(pc - decoder->begin) / 4];
  if (*slot && (*slot)->is_bound) return *slot;
  free(*slot);
  *slot = calloc(1, sizeof **slot);
  if (!*slot)
    finding_report(finding, "out of memory");
  else if (!disassemble(decoder, pc, *slot))
    finding_report(finding, "unknown opcode: 0x%08x is no instruction", (*slot)->first_word);
  else
    (*slot)->is_bound = parse_and_bind(decoder, *slot, finding);
  return *slot;
}
