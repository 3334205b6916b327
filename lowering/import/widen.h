// Runs a function of scalars on all the elements of tensors in lockstep, as a GPU's warp would:
// both arms of a branch run, a loop goes on until every element has left it, and a mask keeps the
// elements that are not on a path from reading memory or failing an assert.
#ifndef TDKIT_LOWERING_IMPORT_WIDEN_H
#define TDKIT_LOWERING_IMPORT_WIDEN_H

#include "dialect/ir_build.h"

// Whether `op` may be part of such a function.
bool widen_accepts(MlirOperation op);

// Builds `body` for `arguments`, which have one shape, and returns what it yields in that shape.
// Scalar arguments give the same function without its branches.
ir_values_t widen_body(ir_builder_t *b, MlirBlock body, ir_values_t arguments);

#endif
