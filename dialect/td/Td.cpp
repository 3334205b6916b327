// What TableGen cannot say about the td dialect: types, two parsers, verifiers and folders.
// The C passes check nothing that is verified here.
#include "dialect/td/Td.h"

#include "dialect/dialects.h"
#include "llvm/ADT/TypeSwitch.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/InliningUtils.h"

#define GET_OP_CLASSES
#include "dialect/td/TdOps.h.inc"

using namespace mlir;

namespace tdkit::td {

//===- Types --------------------------------------------------------------------------------------

constexpr int64_t kMaxDescriptorRank = 5;
constexpr int64_t kMaxTileElements = INT32_MAX;

static bool isWholeBytes(unsigned bits) { return llvm::is_contained({8U, 16U, 32U, 64U}, bits); }

bool isInteger(Type type) {
  return type.isSignlessInteger(1) ||
         (type.isSignlessInteger() && isWholeBytes(type.getIntOrFloatBitWidth()));
}

bool isFloat(Type type) {
  return isa<FloatType>(type) && !type.isTF32() && isWholeBytes(type.getIntOrFloatBitWidth());
}

bool isNumber(Type type) { return isInteger(type) || isFloat(type); }

bool isScalar(Type type) { return isNumber(type) || isa<PtrType>(type); }

bool isTile(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getEncoding() || tensor.getRank() == 0) return false;
  int64_t count = 1;
  for (int64_t size : tensor.getShape()) {
    if (size <= 0 || size > kMaxTileElements / count) return false;
    count *= size;
  }
  return true;
}

static ArrayRef<int64_t> shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

// An empty shape gives the scalar.
static Type shaped(ArrayRef<int64_t> shape, Type element) {
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

Type maskType(Type type) { return shaped(shapeOf(type), IntegerType::get(type.getContext(), 1)); }

Type pointerInto(Type type) { return PtrType::get(type.getContext(), getElementTypeOrSelf(type)); }

static Type loadedType(Type pointers) {
  auto pointer = dyn_cast<PtrType>(getElementTypeOrSelf(pointers));
  return pointer ? shaped(shapeOf(pointers), pointer.getPointee()) : pointers;
}

static Type blockType(Type type) {
  auto desc = dyn_cast<DescType>(type);
  return desc ? desc.getBlock() : type;
}

LogicalResult PtrType::verify(function_ref<InFlightDiagnostic()> emitError, Type pointee) {
  if (isScalar(pointee)) return success();
  return emitError() << "a pointer must point to a signless integer, a float or a pointer, not "
                     << pointee;
}

LogicalResult DescType::verify(function_ref<InFlightDiagnostic()> emitError,
                               RankedTensorType block) {
  if (block.getRank() < 1 || block.getRank() > kMaxDescriptorRank)
    return emitError() << "a descriptor has rank 1 to 5, not " << block.getRank();
  if (!isTile(block))
    return emitError() << "a descriptor's block needs positive sizes and fewer than 2^31 elements";
  if (!isNumber(block.getElementType()))
    return emitError() << "a descriptor holds signless integers or floats, not "
                       << block.getElementType();
  return success();
}

Type DescType::parse(AsmParser &parser) {
  SMLoc where = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || parser.parseGreater())
    return {};
  return parser.getChecked<DescType>(where, parser.getContext(),
                                     RankedTensorType::get(shape, element));
}

void DescType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getBlock().getShape());
  printer << 'x' << getBlock().getElementType() << '>';
}

//===- Syntax -------------------------------------------------------------------------------------

static ParseResult parseWord(OpAsmParser &parser, StringAttr &attribute) {
  StringRef word;
  if (parser.parseKeyword(&word)) return failure();
  attribute = parser.getBuilder().getStringAttr(word);
  return success();
}

static void printWord(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer << word.getValue();
}

ParseResult GatherOp::parse(OpAsmParser &parser, OperationState &result) {
  SMLoc where = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  Type pointers;
  if (parser.parseOperandList(operands) || parser.parseOptionalAttrDict(result.attributes) ||
      parser.parseColonType(pointers))
    return failure();
  Type types[] = {pointers, maskType(pointers), loadedType(pointers)};
  result.addTypes(loadedType(pointers));
  return parser.resolveOperands(operands, ArrayRef(types).take_front(operands.size()), where,
                                result.operands);
}

void GatherOp::print(OpAsmPrinter &p) {
  p << ' ' << getOperands();
  p.printOptionalAttrDict((*this)->getAttrs());
  p << " : " << getPtr().getType();
}

ParseResult MakeDescOp::parse(OpAsmParser &parser, OperationState &result) {
  constexpr auto kSquare = OpAsmParser::Delimiter::Square;
  OpAsmParser::UnresolvedOperand base;
  SmallVector<OpAsmParser::UnresolvedOperand> shape, strides, padding;
  DescType type;
  if (parser.parseOperand(base) || parser.parseComma() || parser.parseOperandList(shape, kSquare) ||
      parser.parseComma() || parser.parseOperandList(strides, kSquare))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("pad")) && parser.parseOperand(padding.emplace_back()))
    return failure();
  if (parser.parseOptionalAttrDict(result.attributes) || parser.parseColonType(type))
    return failure();
  size_t rank = type.getBlock().getRank();
  if (shape.size() != rank || strides.size() != rank)
    return parser.emitError(parser.getNameLoc()) << "needs " << rank << " sizes and strides";
  Builder &builder = parser.getBuilder();
  result.addTypes(type);
  return failure(
      parser.resolveOperand(base, pointerInto(type.getBlock()), result.operands) ||
      parser.resolveOperands(shape, builder.getI32Type(), result.operands) ||
      parser.resolveOperands(strides, builder.getI64Type(), result.operands) ||
      parser.resolveOperands(padding, type.getBlock().getElementType(), result.operands));
}

void MakeDescOp::print(OpAsmPrinter &p) {
  size_t rank = getType().getBlock().getRank();
  p << ' ' << getBase() << ", [" << getLayout().take_front(rank) << "], ["
    << getLayout().slice(rank, rank) << ']';
  if (getLayout().size() > 2 * rank) p << " pad " << getLayout().back();
  p.printOptionalAttrDict((*this)->getAttrs());
  p << " : " << Type(getType());
}

//===- Verifiers ----------------------------------------------------------------------------------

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

//===- Effects and folding ------------------------------------------------------------------------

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

// For ops that their result type defines, so that the second of two can do the work of both.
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

//===- The dialect --------------------------------------------------------------------------------

Operation *TdDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static std::optional<int64_t> positiveInteger(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  if (!integer || !isInteger(integer.getType()) || integer.getInt() < 1) return std::nullopt;
  return integer.getInt();
}

LogicalResult TdDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (attribute.getName() != "td.version") return success();
  std::optional<int64_t> version = positiveInteger(attribute.getValue());
  if (!version) return emitError(op->getLoc(), "td.version must be a positive integer");
  if (*version <= IR_TD_VERSION) return success();
  return emitError(op->getLoc()) << "td.version " << *version << " is newer than version "
                                 << int{IR_TD_VERSION} << ", which this tdkit reads";
}

LogicalResult TdDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned argIndex,
                                                  NamedAttribute attribute) {
  if (attribute.getName() == "td.name" && !isa<StringAttr>(attribute.getValue()))
    return op->emitError() << "td.name of argument " << argIndex << " must be a string";
  if (attribute.getName() == "td.divisibility" && !positiveInteger(attribute.getValue()))
    return op->emitError() << "td.divisibility of argument " << argIndex
                           << " must be a positive integer";
  return success();
}

namespace {
struct InlineAnywhere : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final { return true; }
};
}  // namespace

}  // namespace tdkit::td

#include "dialect/td/TdDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/td/TdTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/td/TdOps.cpp.inc"

using namespace tdkit::td;

void TdDialect::initialize() {
  addTypes<PtrType, DescType>();  // NOLINT(clang-analyzer-core.StackAddressEscape): inside MLIR
  addOperations<
#define GET_OP_LIST
#include "dialect/td/TdOps.cpp.inc"
      >();
  addInterfaces<InlineAnywhere>();
}

//===- C interface --------------------------------------------------------------------------------

void ir_register_td(MlirDialectRegistry registry) {
  unwrap(registry)->insert<TdDialect>();
  func::registerInlinerExtension(*unwrap(registry));
}

bool ir_is_ptr(MlirType type) { return isa_and_present<PtrType>(unwrap(type)); }

MlirType ir_ptr_type(MlirType pointee) {
  return wrap(PtrType::get(unwrap(pointee).getContext(), unwrap(pointee)));
}

MlirType ir_pointee(MlirType ptr) {
  return wrap(ir_is_ptr(ptr) ? cast<PtrType>(unwrap(ptr)).getPointee() : Type());
}

bool ir_is_desc(MlirType type) { return isa_and_present<DescType>(unwrap(type)); }

MlirType ir_desc_type(MlirType block_tensor) {
  auto block = dyn_cast_if_present<RankedTensorType>(unwrap(block_tensor));
  return wrap(block ? DescType::get(block.getContext(), block) : Type());
}

MlirType ir_desc_block(MlirType desc) {
  return wrap(ir_is_desc(desc) ? blockType(unwrap(desc)) : Type());
}
