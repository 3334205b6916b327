// The table of instructions, instructions.def, and what a tile.pto does according to it.
#ifndef TDKIT_LOWERING_ASCEND_INSTRUCTIONS_H
#define TDKIT_LOWERING_ASCEND_INSTRUCTIONS_H

#include "lowering/ascend/machine.h"

typedef enum {
  PTO_NONE,  // Any other op, or a name that has no row.
#define INSTRUCTION(name, ...) PTO_##name,
#include "lowering/ascend/instructions.def"
#undef INSTRUCTION
} instruction_t;

// How an instruction applies its op to its operands.
typedef enum {
  FORM_NONE,            // It has no op.
  FORM_TILES,           // Element by element, to one or two tiles of the result's shape.
  FORM_SCALAR,          // To a tile and a scalar.
  FORM_PER_ROW,         // To a tile and a column that holds one value for each row.
  FORM_PER_COLUMN,      // To a tile and a row that holds one value for each column.
  FORM_REDUCE_ROWS,     // It reduces each row to one value.
  FORM_REDUCE_COLUMNS,  // It reduces each column to one value.
} form_t;

enum {
  RULE_APART = 1 << 0,     // Its result must not overlap a source, even element for element.
  RULE_COMMUTES = 1 << 1,  // Its operands may swap, so a broadcast may be the first one too.
  RULE_ROUNDS = 1 << 2,    // It takes a rounding mode.
};

typedef struct {
  const char *name;
  pipe_t on_vector, on_cube;  // Its pipe on each kind of core; NONE where we do not use it.
  form_t form;
  int rules;
  int types;     // The element types for which we pick it. Narrow floats are computed in f32.
  op_t ops[11];  // Those that it implements. OP_NONE ends the list.
} instruction_info_t;

extern const instruction_info_t ascend_instructions[];

instruction_t ascend_instruction_of(MlirOperation op);

// The instruction that applies `op` in `form` to the elements of `type`, or PTO_NONE.
instruction_t ascend_instruction_for(op_t op, form_t form, MlirType type);

pipe_t ascend_pipe_of(MlirOperation op);  // PIPE_S for all but tile.pto.

// Whether an instruction on `pipe` reads or writes `buffer`.
bool ascend_pipe_uses(arena_t *arena, pipe_t pipe, MlirValue buffer);

// An operand that lies in a buffer, and what its instruction, tile.get or tile.set does to it.
typedef struct {
  MlirValue buffer, tile;
  bool reads, writes;
  bool overwrites;  // Nothing that the buffer held before matters afterwards.
} touch_t;

typedef VEC(touch_t) touches_t;

touches_t ascend_touches(arena_t *arena, MlirOperation op);  // In the order of the operands.

#endif
