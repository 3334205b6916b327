#include "lowering/cpu/dots.h"

#include <string.h>

#include "lowering/analysis/dot.h"

enum { FEWEST_LANES = 4 };  // Of the narrowest intrinsic, which is 128 bits wide.

static const dot_instruction_t INSTRUCTIONS[] = {
#define DOT(name, factor, sum, terms, feature, form, per_cycle, latency, ...) \
  {name, factor, sum, terms, feature, form, per_cycle, latency, {__VA_ARGS__}},
#include "lowering/cpu/dots.def"
#undef DOT
};

static MlirType type_or(const char *name, MlirType fallback) {
  return name ? mlirTypeParseGet(mlirTypeGetContext(fallback), ir_ref(name)) : fallback;
}

MlirType dot_instruction_factor(const dot_instruction_t *instruction, MlirType sum) {
  return type_or(instruction->factor, sum);
}

static bool holds(MlirType wide, MlirType narrow) {
  if (ir_is_int(wide) && ir_is_int(narrow)) return ir_bits(wide) >= ir_bits(narrow);
  return IR_SAME(wide, narrow);
}

static bool can_use(const dot_instruction_t *instruction, const cpu_machine_t *machine,
                    MlirOperation dot) {
  if (instruction->feature & ~machine->dot_features) return false;
  if (!instruction->factor) return true;
  MlirType result = ir_type(ir_result(dot, 0));
  MlirType factor = dot_instruction_factor(instruction, result);
  int columns = ir_rank(result) - 1;
  // Vectors may come to run along either axis of the result, or along a panel of it.
  bool fills_vectors = ir_size(result, columns) % FEWEST_LANES == 0 &&
                       ir_size(result, columns - 1) % FEWEST_LANES == 0 &&
                       machine->panel % FEWEST_LANES == 0;
  // A streamed factor is never packed, so its terms must lie side by side as they are.
  if (ir_has_attr(dot, CPU_STREAMS))
    fills_vectors = ir_int_attr(dot, CPU_ACROSS, 0) && instruction->form != DOT_BIASED;
  return fills_vectors && IR_SAME(type_or(instruction->sum, result), ir_element(result)) &&
         holds(factor, dot_element(dot, DOT_LHS)) && holds(factor, dot_element(dot, DOT_RHS)) &&
         ir_size(ir_type(ir_operand(dot, DOT_LHS)), columns) % instruction->terms == 0;
}

const dot_instruction_t *dot_instruction_for(const cpu_machine_t *machine, MlirOperation dot) {
  const dot_instruction_t *instruction = INSTRUCTIONS;
  while (!can_use(instruction, machine, dot)) ++instruction;  // The last row takes any dot.
  return instruction;
}

const dot_instruction_t *dot_instruction_named(const char *name) {
  for (int i = 0; i < COUNT_OF(INSTRUCTIONS); ++i)
    if (strcmp(INSTRUCTIONS[i].name, name) == 0) return &INSTRUCTIONS[i];
  return NULL;
}

const char *dot_instruction_intrinsic(const dot_instruction_t *instruction, int lanes) {
  if (!instruction->intrinsics[0]) return NULL;
  return instruction->intrinsics[__builtin_ctz((unsigned)lanes / FEWEST_LANES)];
}
