// The td dialect's types and custom syntax, its generated code, and its interface to C.
#include "dialect/td/Td.h"

#include "dialect/dialects.h"
#include "llvm/ADT/TypeSwitch.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/IR/DialectImplementation.h"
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

ArrayRef<int64_t> shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

Type shaped(ArrayRef<int64_t> shape, Type element) {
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

//===- The dialect --------------------------------------------------------------------------------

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
