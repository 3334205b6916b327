// What loads, stores and atomics have in common, whichever memory they address.
#ifndef TDKIT_SIM_AMD_TRANSFER_H
#define TDKIT_SIM_AMD_TRANSFER_H

#include "sim/amd/instruction.h"

typedef enum { LOAD, STORE, ATOMIC, DIRECTION_COUNT } direction_t;

enum { MAX_LANE_BYTES = 16 };

typedef struct {
  direction_t direction;
  int bytes;
  bool is_signed;
  bool from_high_half;
  int atomic;  // Private to transfer.c.
} transfer_t;

// Each takes the end of a mnemonic, in either of its spellings: "dwordx2" or "b64", "smax" or
// "max_i32". False if it is unknown.
bool transfer_parse(transfer_t *transfer, direction_t direction, const char *size);
bool transfer_parse_atomic(transfer_t *transfer, const char *operation);

bool transfer_compares(const transfer_t *transfer);

// Move one lane's data between the vector registers from `reg` on and `bytes`.
void transfer_to_registers(const transfer_t *transfer, const uint8_t *bytes, registers_t *registers,
                           int reg, int lane);
void transfer_from_registers(const transfer_t *transfer, const registers_t *registers, int reg,
                             int lane, uint8_t *bytes);

// Applies an atomic to `memory` and leaves the old value in `data`.
void transfer_update(const transfer_t *transfer, uint8_t *memory, uint8_t *data,
                     const uint8_t *expected);

#endif
