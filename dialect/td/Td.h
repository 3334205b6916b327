// The td dialect for C++, and the type rules that the tile dialect shares with it.
#ifndef TDKIT_DIALECT_TD_TD_H
#define TDKIT_DIALECT_TD_TD_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/td/TdDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/td/TdTypes.h.inc"

namespace tdkit::td {

bool isInteger(mlir::Type type);
bool isFloat(mlir::Type type);
bool isNumber(mlir::Type type);
bool isScalar(mlir::Type type);
// A ranked tensor without encoding, of at least one axis, whose sizes are static and positive.
bool isTile(mlir::Type type);

// The shape of a scalar is empty, both ways.
llvm::ArrayRef<int64_t> shapeOf(mlir::Type type);
mlir::Type shaped(llvm::ArrayRef<int64_t> shape, mlir::Type element);
// i1 in the shape of `type`.
mlir::Type maskType(mlir::Type type);
// A pointer to an element of `type`.
mlir::Type pointerInto(mlir::Type type);

mlir::LogicalResult verifyDot(mlir::Operation *op, mlir::RankedTensorType a,
                              mlir::RankedTensorType b, mlir::RankedTensorType acc);
mlir::LogicalResult verifyAtomicKind(mlir::Operation *op, llvm::StringRef kind, mlir::Type value);

using Effects = llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>;

}  // namespace tdkit::td

#endif  // TDKIT_DIALECT_TD_TD_H
