// An ALU instruction as alu_bind.c leaves it for alu.c. SDWA, op_sel and packed arithmetic all
// come down to the same thing: which bits of a register each source and the result occupy.
#ifndef TDKIT_SIM_AMD_ALU_H
#define TDKIT_SIM_AMD_ALU_H

#include "sim/amd/dpp.h"
#include "sim/amd/instruction.h"
#include "sim/amd/opcodes.h"

// A range of bits in a register.
typedef struct {
  uint8_t shift, width;
} field_t;

typedef struct {
  field_t field;
  bool negate;
  bool is_half;  // An f16 given for an f32 source.
} source_part_t;

// What happens to the bits of the destination outside the result's field.
typedef enum { REST_ZEROED, REST_SIGN_EXTENDED, REST_KEPT } rest_t;

typedef struct {
  const opcode_t *opcode;
  const operand_t *result, *flag_in, *flag_out, *sources;
  int source_count;
  int part_count;  // 2 for packed arithmetic.
  source_part_t parts[2][3];
  field_t result_field;
  rest_t rest;
  unsigned relations;  // The set of LESS, EQUAL, GREATER and UNORDERED for which a compare holds.
  bool clamps, sets_exec;
  dpp_t dpp;
} alu_form_t;

INSTRUCTION_FORM(alu_form_t)

void alu_compute_scalar(const instruction_t *instruction, registers_t *registers);
void alu_compute_vector(const instruction_t *instruction, registers_t *registers);

#endif
