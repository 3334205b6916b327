#include "lowering/amd/resources.h"

#include <string.h>

// The note is MessagePack, and its keys are unique in the code object of one kernel. Each is a
// short string, which its value follows as a big-endian number of the fewest bytes.
static int read_number(text_t object, const char *key) {
  enum { SHORT_STRING = 0xa0, UINT8 = 0xcc, UINT32 = 0xce };
  char pattern[33] = {(char)(SHORT_STRING | strlen(key))};
  strncpy(pattern + 1, key, sizeof pattern - 2);
  const uint8_t *at = memmem(object.data, object.size, pattern, strlen(pattern));
  if (!at) return 0;
  at += strlen(pattern);
  if (*at < UINT8 || *at > UINT32) return *at;
  int number = 0;
  for (int i = 1; i <= 1 << (*at - UINT8); ++i) number = (number << 8) | at[i];
  return number;
}

static int occupancy(const amd_config_t *config, const amd_resources_t *used) {
  const amd_chip_t *chip = config->chip;
  int64_t by_registers =
      chip->registers / round_up(max64(used->vector_registers, 1), chip->register_granule);
  int64_t workgroups = min64(by_registers, chip->waves_per_simd) * chip->simds / config->waves;
  if (used->lds_bytes) workgroups = min64(workgroups, chip->lds_bytes / used->lds_bytes);
  return (int)ceil_div(workgroups * config->waves, chip->simds);
}

amd_resources_t amd_resources_of(const amd_config_t *config, text_t code_object) {
  amd_resources_t used = {
      .vector_registers = read_number(code_object, ".vgpr_count"),
      .scalar_registers = read_number(code_object, ".sgpr_count"),
      .lds_bytes = read_number(code_object, ".group_segment_fixed_size"),
      .spilled_registers = read_number(code_object, ".vgpr_spill_count"),
      .scratch_bytes = read_number(code_object, ".private_segment_fixed_size"),
  };
  used.occupancy = occupancy(config, &used);
  return used;
}
