// Verifiers and effects of the tile dialect.
#include "dialect/dialects.h"
#include "dialect/td/Td.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Builders.h"

#include "dialect/tile/TileDialect.h.inc"
#define GET_OP_CLASSES
#include "dialect/tile/TileOps.h.inc"

using namespace mlir;

namespace tdkit::tile {

static LogicalResult verifyWindow(Operation *op, RankedTensorType block) {
  constexpr int64_t kLeadingOperands = 3;
  if (op->getNumOperands() == kLeadingOperands + 3 * block.getRank()) return success();
  return op->emitOpError() << "needs a stride and two bounds for each of " << block.getRank()
                           << " axes";
}

LogicalResult ReadOp::verify() { return verifyWindow(*this, getType()); }

LogicalResult WriteOp::verify() {
  std::optional<StringRef> kind = getCombine();
  if (kind && failed(td::verifyAtomicKind(*this, *kind, getValue().getType()))) return failure();
  return verifyWindow(*this, getValue().getType());
}

void WriteOp::getEffects(td::Effects &effects) {
  if (getCombine()) effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

LogicalResult MaskedDotOp::verify() {
  RankedTensorType masked = getType();
  if (getMasks() == "lhs") masked = getA().getType();
  if (getMasks() == "rhs") masked = getB().getType();
  if (getMask().getType() != td::maskType(masked))
    return emitOpError() << "mask must have the shape of the " << getMasks();
  return td::verifyDot(*this, getA().getType(), getB().getType(), getType());
}

}  // namespace tdkit::tile

#include "dialect/tile/TileDialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/tile/TileOps.cpp.inc"

void tdkit::tile::TileDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialect/tile/TileOps.cpp.inc"
      >();
}

void ir_register_tile(MlirDialectRegistry registry) {
  unwrap(registry)->insert<tdkit::tile::TileDialect>();
}
