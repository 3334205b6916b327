// The parsers and verifiers of `tt` that TableGen cannot express, and the functions of tt.h.
#include "dialect/tt/tt.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/CAPI/IR.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Interfaces/FunctionImplementation.h>

#include "dialect/dialects.h"
#include "dialect/tt/TtDialect.h.inc"
#include "dialect/tt/TtEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/tt/TtTypes.h.inc"

using namespace mlir;

// The type rules that TtOps.td names.
namespace tdkit::tt {
namespace {

RankedTensorType blockOf(Type type) {
  if (auto descriptor = dyn_cast<DescriptorType>(type)) return descriptor.getBlock();
  auto pointer = dyn_cast<PointerType>(type);
  return pointer ? dyn_cast<RankedTensorType>(pointer.getPointee()) : nullptr;
}

bool isBlockPointer(Type type) { return isa<PointerType>(type) && blockOf(type); }

Type withElement(Type like, Type element) {
  auto tensor = dyn_cast<RankedTensorType>(like);
  return tensor ? tensor.clone(element) : element;
}

Type loadedType(Type address) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(address));
  return pointer ? withElement(address, pointer.getPointee()) : address;
}

Type maskType(Type masked) { return withElement(masked, IntegerType::get(masked.getContext(), 1)); }

Type elementPointerType(Type blockPointer) {
  return PointerType::get(blockPointer.getContext(),
                          getElementTypeOrSelf(loadedType(blockPointer)));
}

bool hasOperandsPerAxis(Operation *op, int count, Type holder) {
  return op->getNumOperands() == 1 + count * blockOf(holder).getRank();
}

bool isScalar(Type type) {
  return type.isIntOrFloat() || (isa<PointerType>(type) && !blockOf(type));
}

bool isBlock(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getRank() > 0 &&
         tensor.getElementType().isIntOrFloat();
}

}  // namespace
}  // namespace tdkit::tt

#define GET_OP_CLASSES
#include "dialect/tt/TtOps.h.inc"

#include "dialect/tt/TtDialect.cpp.inc"
#include "dialect/tt/TtEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/tt/TtTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/tt/TtOps.cpp.inc"

namespace tdkit::tt {

void TtDialect::initialize() {
  addTypes<PointerType, DescriptorType>();  // NOLINT(clang-analyzer-core.StackAddressEscape)
  addOperations<
#define GET_OP_LIST
#include "dialect/tt/TtOps.cpp.inc"
      >();
}

// Triton's only attribute is a cache hint, `#tt.cache_policy<key = word, ...>`, which we ignore.
Attribute TtDialect::parseAttribute(DialectAsmParser &parser, Type /*type*/) const {
  auto parseHint = [&]() -> ParseResult {
    StringRef word;
    return failure(parser.parseKeyword(&word) || parser.parseEqual() || parser.parseKeyword(&word));
  };
  if (parser.parseKeyword("cache_policy") ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseHint)) {
    return {};
  }
  return UnitAttr::get(getContext());
}

Type PointerType::parse(AsmParser &parser) {
  Type pointee;
  Attribute addressSpace;
  if (parser.parseLess() || parser.parseType(pointee)) return {};
  if (succeeded(parser.parseOptionalComma()) && parser.parseAttribute(addressSpace)) return {};
  if (!isScalar(pointee) && !isBlock(pointee)) {
    parser.emitError(parser.getNameLoc(), "a pointer cannot point to ") << pointee;
    return {};
  }
  return parser.parseGreater() ? Type() : get(parser.getContext(), pointee);
}

void PointerType::print(AsmPrinter &printer) const { printer << '<' << getPointee() << '>'; }

Type DescriptorType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type type;
  if (parser.parseLess() || parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(type) || parser.parseGreater()) {
    return {};
  }
  if (!shape.empty() && type.isIntOrFloat()) type = RankedTensorType::get(shape, type);
  if (!isBlock(type)) {
    parser.emitError(parser.getNameLoc(), "a descriptor's block cannot be ") << type;
    return {};
  }
  return get(parser.getContext(), cast<RankedTensorType>(type));
}

void DescriptorType::print(AsmPrinter &printer) const { printer << '<' << getBlock() << '>'; }

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag /*variadic*/,
                      std::string & /*error*/) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false, getFunctionTypeAttrName(result.name), buildType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

LogicalResult ReturnOp::verify() {
  if (getValues().getTypes() == cast<FuncOp>((*this)->getParentOp()).getResultTypes()) {
    return success();
  }
  return emitOpError("does not return the types that its function declares");
}

// Of Triton's GPU dialect, its front end emits one op: `ttg.barrier local|global_read`, since 3.7.
// Our barriers order every kind of memory, so the op need not be registered, only parsed.
struct TtgDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TtgDialect)

  explicit TtgDialect(MLIRContext *context) : Dialect("ttg", context, TypeID::get<TtgDialect>()) {
    allowUnknownOperations();
  }
  static constexpr StringLiteral getDialectNamespace() { return "ttg"; }

  static ParseResult parseBarrier(OpAsmParser &parser, OperationState &state) {
    StringRef memory;
    do {
      if (parser.parseKeyword(&memory)) return failure();
    } while (succeeded(parser.parseOptionalVerticalBar()));
    return parser.parseOptionalAttrDict(state.attributes);
  }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override {
    if (name != "ttg.barrier") return std::nullopt;
    return ParseOpHook(parseBarrier);
  }
};

}  // namespace tdkit::tt

void ir_register_tt(MlirDialectRegistry registry) {
  unwrap(registry)->insert<tdkit::tt::TtDialect, tdkit::tt::TtgDialect>();
}

MlirType tt_pointee(MlirType type) {
  auto pointer = dyn_cast<tdkit::tt::PointerType>(unwrap(type));
  return wrap(pointer ? pointer.getPointee() : Type());
}

MlirType tt_descriptor_block(MlirType type) {
  auto descriptor = dyn_cast<tdkit::tt::DescriptorType>(unwrap(type));
  return wrap(descriptor ? Type(descriptor.getBlock()) : Type());
}
