// What a compiled kernel takes of a compute unit.
#ifndef TDKIT_LOWERING_AMD_RESOURCES_H
#define TDKIT_LOWERING_AMD_RESOURCES_H

#include "lowering/amd/chip.h"

typedef struct {
  int vector_registers, scalar_registers;
  int lds_bytes;
  int spilled_registers, scratch_bytes;
  int occupancy;  // Waves on one SIMD.
} amd_resources_t;

// Reads the metadata note of a code object.
amd_resources_t amd_resources_of(const amd_config_t *config, text_t code_object);

#endif
