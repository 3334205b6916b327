// Small pieces of td that several import passes build.
#ifndef TDKIT_LOWERING_IMPORT_TENSORS_H
#define TDKIT_LOWERING_IMPORT_TENSORS_H

#include "dialect/ir_build.h"

// Whether any element of `bools`, a tensor or a scalar, is true.
MlirValue import_any(ir_builder_t *b, MlirValue bools);

// Zeros, null pointers, or a descriptor of an empty tensor.
MlirValue import_zero(ir_builder_t *b, MlirType type);

#endif
