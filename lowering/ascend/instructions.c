#include "lowering/ascend/instructions.h"

#include <string.h>

// The table's short names for types and rules.
enum { F16 = 1 << 0, BF16 = 1 << 1, F32 = 1 << 2, I32 = 1 << 3 };
enum { APART = RULE_APART, COMMUTES = RULE_COMMUTES, ROUNDS = RULE_ROUNDS };

const instruction_info_t ascend_instructions[] = {
    [PTO_NONE] = {""},
#define INSTRUCTION(name, on_vector, on_cube, form, ...) \
  {#name, PIPE_##on_vector, PIPE_##on_cube, FORM_##form, __VA_ARGS__},
#include "lowering/ascend/instructions.def"
};

instruction_t ascend_instruction_of(MlirOperation op) {
  const char *name = ir_is(op, OP_TILE_PTO) ? ir_string_attr(op, "instruction") : "";
  for (int i = 0; i < COUNT_OF(ascend_instructions); ++i)
    if (strcmp(name, ascend_instructions[i].name) == 0) return i;
  return PTO_NONE;
}

static int type_bit(MlirType element) {
  if (ir_is_float(element) && ir_bits(element) == 16) return mlirTypeIsAF16(element) ? F16 : BF16;
  if (ir_bits(element) != 32) return 0;
  return ir_is_float(element) ? F32 : I32;
}

instruction_t ascend_instruction_for(op_t op, form_t form, MlirType type) {
  int bit = type_bit(ir_element(type));
  for (int i = 0; i < COUNT_OF(ascend_instructions); ++i) {
    const instruction_info_t *row = &ascend_instructions[i];
    for (const op_t *own = row->ops; *own && row->form == form && (row->types & bit); ++own)
      if (*own == op) return i;
  }
  return PTO_NONE;
}

pipe_t ascend_pipe_of(MlirOperation op) {
  instruction_t instruction = ascend_instruction_of(op);
  if (!instruction) return PIPE_S;
  // The memory of its first tile on chip tells which kind of core runs it.
  MlirValue tile = ir_operand(op, instruction == PTO_TSTORE);
  bool on_cube = ascend_layouts[ascend_layout_of(tile)].memory != MEMORY_UB;
  return on_cube ? ascend_instructions[instruction].on_cube
                 : ascend_instructions[instruction].on_vector;
}

bool ascend_pipe_uses(arena_t *arena, pipe_t pipe, MlirValue buffer) {
  VEC_FOR_EACH(user, ascend_buffer_users(arena, buffer))
    if (ascend_pipe_of(user) == pipe) return true;
  return false;
}

touches_t ascend_touches(arena_t *arena, MlirOperation op) {
  touches_t touches = {0};
  if (!IR_IS_ANY(op, OP_TILE_PTO, OP_TILE_GET, OP_TILE_SET)) return touches;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirOperation view = ir_producer_if(ir_operand(op, i), OP_TILE_VIEW);
    if (!IR_EXISTS(view)) continue;
    bool is_result = i == 0 && !ir_is(op, OP_TILE_GET);
    bool is_scratch = ascend_layout_of(ir_operand(op, i)) == LAYOUT_SCRATCH;
    touch_t touch = {ir_operand(view, 0), ir_operand(op, i), .reads = !is_result && !is_scratch,
                     .writes = is_result || is_scratch};
    touch.overwrites =
        touch.writes && ascend_pipe_of(op) == PIPE_V && ir_equals_int(ir_operand(view, 1), 0);
    VEC_PUSH(arena, &touches, touch);
  }
  return touches;
}
