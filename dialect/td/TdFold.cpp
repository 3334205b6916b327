// What canonicalisation and CSE may do with td ops: their effects, folders and patterns.
#include "dialect/td/Td.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

#define GET_OP_CLASSES
#include "dialect/td/TdOps.h.inc"

using namespace mlir;

namespace tdkit::td {

void GatherOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  // A write keeps a volatile read from being merged with another, or dropped.
  if ((*this)->hasAttr("volatile")) effects.emplace_back(MemoryEffects::Write::get());
}

void StoreOp::getEffects(Effects &effects) {
  if (getCombine()) effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_present<IntegerAttr, FloatAttr>(adaptor.getSrc())) return {};
  return SplatElementsAttr::get(getType(), adaptor.getSrc());
}

OpFoldResult ItemOp::fold(FoldAdaptor adaptor) {
  if (auto splat = getSrc().getDefiningOp<SplatOp>()) return splat.getSrc();
  auto constant = dyn_cast_if_present<SplatElementsAttr>(adaptor.getSrc());
  return constant ? constant.getSplatValue<Attribute>() : OpFoldResult();
}

static OpFoldResult foldUniform(Attribute source, RankedTensorType type) {
  auto constant = dyn_cast_if_present<SplatElementsAttr>(source);
  return constant ? constant.resizeSplat(type) : OpFoldResult();
}

// reshape(reshape(x)) is one reshape, and likewise for broadcast: only the last type matters.
template <typename Op>
static OpFoldResult foldChain(Op op, Attribute source) {
  if (op.getSrc().getType() == op.getType()) return op.getSrc();
  auto previous = op.getSrc().template getDefiningOp<Op>();
  if (!previous) return foldUniform(source, op.getType());
  op.getSrcMutable().assign(previous.getSrc());
  return op.getResult();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) { return foldChain(*this, adaptor.getSrc()); }

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) { return foldChain(*this, adaptor.getSrc()); }

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  return getSrc().getType() == getType() ? getSrc() : foldUniform(adaptor.getSrc(), getType());
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_sorted(getOrder())) return getSrc();
  auto previous = getSrc().getDefiningOp<TransposeOp>();
  if (!previous) return foldUniform(adaptor.getSrc(), getType());
  setOrder(applyPermutation(previous.getOrder(), SmallVector<int64_t>(getOrder())));
  getSrcMutable().assign(previous.getSrc());
  return getResult();
}

OpFoldResult AddPtrOp::fold(FoldAdaptor adaptor) {
  return matchPattern(adaptor.getOffset(), m_Zero()) ? getPtr() : OpFoldResult();
}

OpFoldResult PtrCastOp::fold(FoldAdaptor) {
  return getSrc().getType() == getType() ? getSrc() : OpFoldResult();
}

static LogicalResult splatDirectly(Operation *op, PatternRewriter &rewriter) {
  auto splat = op->getOperand(0).getDefiningOp<SplatOp>();
  if (!splat) return failure();
  rewriter.replaceOpWithNewOp<SplatOp>(op, op->getResult(0).getType(), splat.getSrc());
  return success();
}

LogicalResult BroadcastOp::canonicalize(BroadcastOp op, PatternRewriter &rewriter) {
  return splatDirectly(op, rewriter);
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  return splatDirectly(op, rewriter);
}

LogicalResult TransposeOp::canonicalize(TransposeOp op, PatternRewriter &rewriter) {
  return splatDirectly(op, rewriter);
}

LogicalResult SliceOp::canonicalize(SliceOp op, PatternRewriter &rewriter) {
  return splatDirectly(op, rewriter);
}

Operation *TdDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

}  // namespace tdkit::td
