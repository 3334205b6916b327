// The rules of td ops and attributes that TableGen cannot state. The C passes check nothing that
// is verified here.
#include "dialect/dialects.h"
#include "dialect/marks.h"
#include "dialect/td/Td.h"
#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Builders.h"

#define GET_OP_CLASSES
#include "dialect/td/TdOps.h.inc"

using namespace mlir;

namespace tdkit::td {

static LogicalResult expectType(Operation *op, const Twine &what, Type actual, Type expected) {
  if (actual == expected) return success();
  return op->emitOpError() << what << " must be " << expected << ", not " << actual;
}

static LogicalResult expectTypes(Operation *op, const Twine &what, TypeRange actual,
                                 TypeRange expected) {
  if (llvm::equal(actual, expected)) return success();
  return op->emitOpError() << what << " must be (" << expected << "), not (" << actual << ")";
}

static LogicalResult expectOneShape(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  if (llvm::all_equal(llvm::map_range(types, shapeOf))) return success();
  return op->emitOpError("needs operands and results of one shape");
}

static LogicalResult expectAxis(Operation *op, int32_t axis, int64_t rank) {
  if (axis >= 0 && axis < rank) return success();
  return op->emitOpError() << "axis " << axis << " is outside rank " << rank;
}

static LogicalResult expectSameButForAxis(Operation *op, int32_t axis, Type lhs, Type rhs) {
  SmallVector<int64_t> shape(shapeOf(lhs));
  if (failed(expectAxis(op, axis, std::min(shape.size(), shapeOf(rhs).size())))) return failure();
  shape[axis] = shapeOf(rhs)[axis];
  if (ArrayRef(shape) == shapeOf(rhs)) return success();
  return op->emitOpError() << "operands may differ only along axis " << axis;
}

LogicalResult RangeOp::verify() {
  return getType().getRank() == 1 ? success() : emitOpError("result must have rank 1");
}

LogicalResult ItemOp::verify() {
  if (getSrc().getType().getNumElements() == 1) return success();
  return emitOpError("source must have exactly one element");
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getSrc().getType().getShape(), to = getType().getShape();
  if (from.size() != to.size()) return emitOpError("must keep the rank");
  for (size_t axis = 0; axis < to.size(); ++axis)
    if (from[axis] != 1 && from[axis] != to[axis])
      return emitOpError() << "cannot grow axis " << axis << " of size " << from[axis];
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (getSrc().getType().getNumElements() == getType().getNumElements()) return success();
  return emitOpError("must keep the number of elements");
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> from = getSrc().getType().getShape();
  SmallVector<int64_t> order(getOrder());
  if (order.size() != from.size() || !isPermutationVector(order))
    return emitOpError("order must name each source axis once");
  return expectType(*this, "result", getType(), getType().clone(applyPermutation(from, order)));
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> from = getSrc().getType().getShape(), to = getType().getShape();
  if (from.size() != to.size() || from.size() != getOffsets().size())
    return emitOpError("needs one offset and one result axis for each source axis");
  for (auto [axis, offset] : llvm::enumerate(getOffsets()))
    if (offset < 0 || offset + to[axis] > from[axis])
      return emitOpError() << "leaves the source along axis " << axis;
  return success();
}

LogicalResult ConcatOp::verify() {
  RankedTensorType lhs = getLhs().getType(), rhs = getRhs().getType();
  if (failed(expectSameButForAxis(*this, getAxis(), lhs, rhs))) return failure();
  SmallVector<int64_t> shape(lhs.getShape());
  shape[getAxis()] += rhs.getDimSize(getAxis());
  return expectType(*this, "result", getType(), lhs.clone(shape));
}

LogicalResult TakeOp::verify() {
  RankedTensorType src = getSrc().getType(), indices = getIndices().getType();
  if (failed(expectSameButForAxis(*this, getAxis(), src, indices))) return failure();
  return expectType(*this, "result", getType(), src.clone(indices.getShape()));
}

LogicalResult HistogramOp::verify() {
  if (getSrc().getType().getRank() == 1 && getType().getRank() == 1) return success();
  return emitOpError("source and result must have rank 1");
}

LogicalResult AddPtrOp::verify() { return expectOneShape(*this); }

LogicalResult PtrCastOp::verify() {
  if (isInteger(getElementTypeOrSelf(getSrc())) && isInteger(getElementTypeOrSelf(getType())))
    return emitOpError("needs a pointer on one side");
  return expectOneShape(*this);
}

LogicalResult GatherOp::verify() {
  Type types[] = {maskType(getType()), getType()};
  return expectTypes(*this, "mask and fill", getMasking().getTypes(),
                     ArrayRef(types).take_front(getMasking().size()));
}

LogicalResult verifyAtomicKind(Operation *op, StringRef kind, Type value) {
  bool takesFloats = kind == "add" || kind == "max" || kind == "min" || kind == "xchg";
  if (takesFloats || isInteger(getElementTypeOrSelf(value))) return success();
  return op->emitOpError() << "'" << kind << "' needs integers";
}

LogicalResult AtomicOp::verify() { return verifyAtomicKind(*this, getKind(), getType()); }

LogicalResult MakeDescOp::verify() {
  RankedTensorType block = getType().getBlock();
  Builder builder(getContext());
  SmallVector<Type> types = {pointerInto(block)};
  types.append(block.getRank(), builder.getI32Type());
  types.append(block.getRank(), builder.getI64Type());
  if (getNumOperands() > types.size()) types.push_back(block.getElementType());
  return expectTypes(*this, "operands", getOperandTypes(), types);
}

template <typename Access>
static LogicalResult verifyBlockAccess(Access op) {
  size_t rank = op.getDesc().getType().getBlock().getRank();
  if (op.getOffsets().size() != rank)
    return op.emitOpError() << "needs " << rank << " offsets, not " << op.getOffsets().size();
  for (auto axes : {op.getUncheckedLower(), op.getUncheckedUpper()})
    for (int32_t axis : axes.value_or(ArrayRef<int32_t>()))
      if (failed(expectAxis(op, axis, rank))) return failure();
  return success();
}

LogicalResult LoadOp::verify() { return verifyBlockAccess(*this); }

LogicalResult StoreOp::verify() {
  std::optional<StringRef> kind = getCombine();
  if (kind && failed(verifyAtomicKind(*this, *kind, getValue().getType()))) return failure();
  return verifyBlockAccess(*this);
}

template <typename Access>
static LogicalResult verifyRowAccess(Access op, Type value) {
  RankedTensorType block = op.getDesc().getType().getBlock(), rows = op.getRows().getType();
  if (block.getRank() != 2 || block.getDimSize(0) != 1)
    return op.emitOpError("needs a descriptor with a 1xN block");
  if (rows.getRank() != 1) return op.emitOpError("rows must have rank 1");
  return expectType(op, "the tile", value, block.clone({rows.getDimSize(0), block.getDimSize(1)}));
}

LogicalResult LoadRowsOp::verify() { return verifyRowAccess(*this, getType()); }

LogicalResult StoreRowsOp::verify() { return verifyRowAccess(*this, getValue().getType()); }

LogicalResult verifyDot(Operation *op, RankedTensorType a, RankedTensorType b,
                        RankedTensorType acc) {
  int64_t rank = acc.getRank();
  if ((rank != 2 && rank != 3) || a.getRank() != rank || b.getRank() != rank)
    return op->emitOpError("operands must all have rank 2 or all rank 3");
  if (!llvm::all_equal({isFloat(a.getElementType()), isFloat(b.getElementType()),
                        isFloat(acc.getElementType())}))
    return op->emitOpError("cannot mix integers and floats");
  if (a.getDimSize(rank - 1) != b.getDimSize(rank - 2) ||
      a.getShape().drop_back(2) != b.getShape().drop_back(2))
    return op->emitOpError() << "cannot multiply " << a << " by " << b;
  SmallVector<int64_t> shape(a.getShape());
  shape.back() = b.getShape().back();
  return expectType(op, "the accumulator", acc, acc.clone(shape));
}

LogicalResult DotOp::verify() {
  return verifyDot(*this, getA().getType(), getB().getType(), getAcc().getType());
}

static SmallVector<Type> withShape(TypeRange types, ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(types, [&](Type t) { return shaped(shape, getElementTypeOrSelf(t)); });
}

// The region takes an element of each source, `copies` times over, and yields one of each result.
static LogicalResult verifyScalarBody(Operation *op, int copies) {
  if (op->getNumOperands() == 0) return op->emitOpError("needs at least one source");
  if (!llvm::all_equal(llvm::map_range(op->getOperandTypes(), shapeOf)))
    return op->emitOpError("needs sources of one shape");
  Block &body = op->getRegion(0).front();
  SmallVector<Type> arguments;
  for (int i = 0; i < copies; ++i) arguments.append(withShape(op->getOperandTypes(), {}));
  if (failed(expectTypes(op, "region arguments", body.getArgumentTypes(), arguments)))
    return failure();
  if (body.empty() || !isa<YieldOp>(body.back())) return op->emitOpError("must end in td.yield");
  WalkResult tensorUse = body.walk([](Operation *inner) {
    bool hasTensor = llvm::any_of(inner->getOperandTypes(), llvm::IsaPred<TensorType>) ||
                     llvm::any_of(inner->getResultTypes(), llvm::IsaPred<TensorType>);
    return hasTensor ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (tensorUse.wasInterrupted()) return op->emitOpError("region may only compute on scalars");
  return expectTypes(op, "yielded values", body.back().getOperandTypes(),
                     withShape(op->getResultTypes(), {}));
}

LogicalResult ReduceOp::verifyRegions() {
  if (failed(verifyScalarBody(*this, 2))) return failure();
  SmallVector<int64_t> shape(shapeOf(getSrcs().front().getType()));
  if (failed(expectAxis(*this, getAxis(), shape.size()))) return failure();
  shape.erase(shape.begin() + getAxis());
  return expectTypes(*this, "results", getResultTypes(), withShape(getOperandTypes(), shape));
}

LogicalResult ScanOp::verifyRegions() {
  if (failed(verifyScalarBody(*this, 2)) ||
      failed(expectAxis(*this, getAxis(), shapeOf(getSrcs().front().getType()).size())))
    return failure();
  return expectTypes(*this, "results", getResultTypes(), getOperandTypes());
}

LogicalResult MapOp::verifyRegions() {
  return failed(verifyScalarBody(*this, 1)) ? failure() : expectOneShape(*this);
}

LogicalResult LibmOp::verify() {
  return getArgs().empty() ? emitOpError("needs at least one argument") : expectOneShape(*this);
}

LogicalResult PrintOp::verify() {
  if (getIsSigned().size() == getArgs().size()) return success();
  return emitOpError("needs one signedness flag for each argument");
}

static LogicalResult verifyMark(Operation *op, int parameter, NamedAttribute mark) {
  return success(
      mark_verify_if_public(wrap(op), parameter, {wrap(mark.getName()), wrap(mark.getValue())}));
}

LogicalResult TdDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (failed(verifyMark(op, -1, attribute))) return failure();
  if (attribute.getName() != MODULE_VERSION || !isa<ModuleOp>(op)) return success();
  int64_t version = cast<IntegerAttr>(attribute.getValue()).getInt();
  if (version <= IR_TD_VERSION) return success();
  return emitError(op->getLoc()) << "td.version " << version << " is newer than version "
                                 << int{IR_TD_VERSION} << ", which this tdkit reads";
}

LogicalResult TdDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned argIndex,
                                                  NamedAttribute attribute) {
  return verifyMark(op, static_cast<int>(argIndex), attribute);
}

}  // namespace tdkit::td
