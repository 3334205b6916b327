// Decodes a kernel's instructions, each the first time that a wave reaches it.
#ifndef TDKIT_SIM_AMD_DECODER_H
#define TDKIT_SIM_AMD_DECODER_H

#include "sim/amd/finding.h"
#include "sim/amd/instruction.h"

typedef struct {
  uint8_t *image;
  uint64_t begin, end;         // The executable part of the image.
  int vgpr_count, agpr_count;  // What the kernel's descriptor asks for.
  void *disassembler;
  instruction_t **decoded;  // One for each dword from `begin` on; NULL if not yet reached.
} decoder_t;

// The caller has set the fields up to `agpr_count`.
bool decoder_open(decoder_t *decoder, finding_t *finding);
void decoder_close(decoder_t *decoder);

// The instruction at `pc`. After a finding it is only good for its text, and may be NULL.
instruction_t *decoder_fetch(decoder_t *decoder, uint64_t pc, finding_t *finding);

static inline size_t decoder_slot_count(const decoder_t *decoder) {
  return (decoder->end - decoder->begin) / 4;
}

#endif
