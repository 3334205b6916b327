// The state in which a kernel finds its arguments and registers.
#ifndef TDKIT_SIM_AMD_STARTUP_H
#define TDKIT_SIM_AMD_STARTUP_H

#include "sim/amd/dispatch.h"
#include "sim/amd/wave.h"

// The read-only memory of one launch: the HSA dispatch packet, then the kernel's arguments.
typedef struct {
  uint16_t header, dimensions, block[3], reserved0;
  uint32_t threads[3], scratch_bytes, lds_bytes;
  uint64_t descriptor_address, arguments_address, reserved1[2];
  uint8_t arguments[];
} packet_t;

// False, with a finding, if the descriptor asks for a state that is not simulated.
bool startup_check(const dispatch_t *dispatch, finding_t *finding);

// Lays out the arguments that `parameters` point to, one each, and gives them to `dispatch`. The
// caller frees the result. NULL if memory runs out.
void *startup_pack_arguments(dispatch_t *dispatch, void *const *parameters);

// The caller frees the result. NULL if memory runs out.
packet_t *startup_make_packet(const dispatch_t *dispatch);

void startup_wave(wave_t *wave, const dispatch_t *dispatch, const packet_t *packet,
                  const uint32_t workgroup[3]);

void startup_fill_unset(void *memory, size_t bytes, int world);

#endif
