// Small pieces of td that several import passes build.
#ifndef TDKIT_LOWERING_IMPORT_TENSORS_H
#define TDKIT_LOWERING_IMPORT_TENSORS_H

#include "dialect/ir_build.h"

// A `shape` of rank 0 gives the only element.
MlirValue import_reshape(ir_builder_t *b, MlirValue tensor, ir_shape_t shape);

// `count` places of `tensor` along `axis`, from `first` on.
MlirValue import_slice(ir_builder_t *b, MlirValue tensor, int axis, int64_t first, int64_t count);
MlirValue import_concat(ir_builder_t *b, MlirValue front, MlirValue back, int axis);

// Whether any element of `bools`, a tensor or a scalar, is true.
MlirValue import_any(ir_builder_t *b, MlirValue bools);

// Zeros, null pointers, or a descriptor of an empty tensor.
MlirValue import_zero(ir_builder_t *b, MlirType type);

#endif
