#include "sim/amd/profile.h"

#include <stdlib.h>
#include <string.h>

#include "sim/amd/dispatch.h"

static int64_t cycles_of(const instruction_t *instruction) {
  return (int64_t)((instruction->counted.executions * instruction->cycles) +
                   instruction->counted.lds_cycles);
}

void profile_reset(kernel_t *kernel) {
  for (size_t slot = 0; slot < decoder_slot_count(&kernel->decoder); ++slot) {
    instruction_t *instruction = kernel->decoder.decoded[slot];
    if (instruction) memset(&instruction->counted, 0, sizeof instruction->counted);
  }
}

tally_t profile_counters(const kernel_t *kernel) {
  int64_t cycles[UNIT_CONTROL + 1] = {0};
  int64_t executions[UNIT_CONTROL + 1] = {0};
  int64_t conflict_cycles = 0;
  int64_t barriers = 0;
  int64_t waves = 0;
  for (size_t slot = 0; slot < decoder_slot_count(&kernel->decoder); ++slot) {
    const instruction_t *instruction = kernel->decoder.decoded[slot];
    if (!instruction) continue;
    int64_t count = (int64_t)instruction->counted.executions;
    cycles[instruction->unit] += cycles_of(instruction);
    executions[instruction->unit] += count;
    conflict_cycles += (int64_t)instruction->counted.conflict_cycles;
    if (strcmp(instruction->mnemonic, "s_barrier") == 0) barriers += count;
    if (strcmp(instruction->mnemonic, "s_endpgm") == 0) waves += count;
  }
  // A crude time, good only for ranking: no overlap, no memory, an even spread over the SIMDs.
  int64_t work = cycles[UNIT_VALU] + cycles[UNIT_MFMA] + cycles[UNIT_LDS];
  return (tally_t){{
      {"cycles", ceil_div(work, max64(1, min64(waves, COMPUTE_UNITS * SIMDS)))},
      {"waves", waves},
      {"valu_cycles", cycles[UNIT_VALU]},
      {"mfma_cycles", cycles[UNIT_MFMA]},
      {"lds_cycles", cycles[UNIT_LDS]},
      {"bank_conflict_cycles", conflict_cycles},
      {"salu_instructions", executions[UNIT_SALU]},
      {"memory_instructions", executions[UNIT_MEMORY]},
      {"barriers", barriers},
  }};
}

profile_row_t *profile_rows(const kernel_t *kernel) {
  profile_row_t *rows = calloc(decoder_slot_count(&kernel->decoder) + 1, sizeof *rows);
  for (size_t slot = 0, count = 0; rows && slot < decoder_slot_count(&kernel->decoder); ++slot) {
    const instruction_t *instruction = kernel->decoder.decoded[slot];
    if (!instruction || instruction->counted.executions == 0) continue;
    rows[count] =
        (profile_row_t){instruction->address, "", (int64_t)instruction->counted.executions,
                        cycles_of(instruction), (int64_t)instruction->counted.conflict_cycles};
    memcpy(rows[count++].text, instruction->text, MAX_TEXT);
  }
  return rows;
}
