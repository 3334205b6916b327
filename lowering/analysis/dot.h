// The parts of a td.dot or a tile.masked_dot.
#ifndef TDKIT_LOWERING_ANALYSIS_DOT_H
#define TDKIT_LOWERING_ANALYSIS_DOT_H

#include <string.h>

#include "dialect/ir.h"

static inline bool dot_is(MlirOperation op) { return IR_IS_ANY(op, OP_TD_DOT, OP_TILE_MASKED_DOT); }

static inline MlirType dot_element(MlirOperation dot, int operand) {
  return ir_element(ir_type(ir_operand(dot, operand)));
}

// The operand of a tile.masked_dot that has its mask's shape. DOT_ACC stands for the result.
static inline int dot_masked_operand(MlirOperation dot) {
  const char *masks = ir_string_attr(dot, "masks");
  if (strcmp(masks, "lhs") == 0) return DOT_LHS;
  return strcmp(masks, "rhs") == 0 ? DOT_RHS : DOT_ACC;
}

// The contracted axis of operand DOT_LHS or DOT_RHS.
static inline int dot_contracted_axis(MlirOperation dot, int operand) {
  return ir_rank(ir_type(ir_result(dot, 0))) - (operand == DOT_LHS ? 1 : 2);
}

#endif
