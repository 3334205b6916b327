// How the axes of an op's operands carry over to its result. Layouts, tiling and fusion all follow
// from this one relation.
#ifndef TDKIT_LOWERING_ANALYSIS_AXES_H
#define TDKIT_LOWERING_ANALYSIS_AXES_H

#include "dialect/ir.h"

enum { NO_AXIS = -1 };

// Whether `op` is a splat, a broadcast, a transpose, or a reshape that only adds or drops axes of
// size 1. Every axis of such an op's operand that is longer than 1 carries over to its result.
bool axes_is_view(MlirOperation op);

// The last axis that is longer than 1, or else the last.
int axes_innermost(MlirType type);

// The result axis r such that slice i of the result along r needs only slice i of the operand
// along `axis`. NO_AXIS if there is none, as for an axis that is reduced, contracted, cut or
// merged, and for every axis of size 1.
int axes_to_result(MlirOperation op, int operand, int axis);

// The inverse: the axis of `operand` that carries over to `result_axis`, or NO_AXIS.
int axes_to_operand(MlirOperation op, int operand, int result_axis);

#endif
