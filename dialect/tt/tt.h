// The types of `tt`, the dialect in which Triton's IR is read, for C.
#ifndef TDKIT_DIALECT_TT_TT_H
#define TDKIT_DIALECT_TT_TT_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// What a !tt.ptr points to: a scalar, or a tensor for a block pointer. Null for any other type.
MlirType tt_pointee(MlirType type);

// The block of a !tt.tensordesc, as a tensor type. Null for any other type.
MlirType tt_descriptor_block(MlirType type);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_DIALECT_TT_TT_H
