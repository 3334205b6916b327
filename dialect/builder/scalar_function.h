// Applying a scalar function, given as td text, to whole tiles.
#ifndef TDKIT_DIALECT_BUILDER_SCALAR_FUNCTION_H
#define TDKIT_DIALECT_BUILDER_SCALAR_FUNCTION_H

#include "dialect/builder/builder.h"

enum { SCALAR_OP_MAX_OPERANDS = 3 };

// An op of the function, once it has been applied to tiles. A slope is a value's derivative with
// respect to the function's first argument. It does not exist where it is always zero.
typedef struct {
  MlirOperation op;
  td_value_t operands[SCALAR_OP_MAX_OPERANDS], slopes[SCALAR_OP_MAX_OPERANDS];
  td_value_t result;
} applied_op_t;

// slopes.c: the slope of the result, by the chain rule. Fails for an op whose derivative it lacks.
td_value_t builder_slope_of(td_builder_t *builder, const applied_op_t *applied);

#endif  // TDKIT_DIALECT_BUILDER_SCALAR_FUNCTION_H
