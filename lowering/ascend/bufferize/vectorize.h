// The rewrites of td-ascend-vectorize. Each gives the results of `op` from ops that are nearer to
// the vector unit's instructions, or nothing if it knows no way.
#ifndef TDKIT_LOWERING_ASCEND_BUFFERIZE_VECTORIZE_H
#define TDKIT_LOWERING_ASCEND_BUFFERIZE_VECTORIZE_H

#include "dialect/ir_build.h"

// vectorize_integers.c

// For an elementwise op on tensors.
MlirValue vectorize_integers(ir_builder_t *b, MlirOperation op);
MlirValue vectorize_take(ir_builder_t *b, MlirOperation take);

// vectorize_folds.c. A fold is a reduction or a scan.

// Whether the region of `fold` can be applied to whole tensors.
bool has_elementwise_region(MlirOperation fold);
// Applies it to tensors of one shape. For a scan, `first` has the totals so far.
ir_values_t vectorize_region(ir_builder_t *b, MlirOperation fold, ir_values_t first,
                             ir_values_t second);
ir_values_t vectorize_fold(ir_builder_t *b, MlirOperation fold);

#endif
