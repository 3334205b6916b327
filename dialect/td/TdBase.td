// The td dialect, its two types, and the constraints that its ops share with the tile dialect.
#ifndef TD_BASE
#define TD_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Td_Dialect : Dialect {
  let name = "td";
  let summary = "Kernels on tiles, with memory reached through tensor descriptors";
  let cppNamespace = "::tdkit::td";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

def Td_Ptr : TypeDef<Td_Dialect, "Ptr"> {
  let summary = "pointer";
  let mnemonic = "ptr";
  let parameters = (ins "::mlir::Type":$pointee);
  let assemblyFormat = "`<` $pointee `>`";
  let genVerifyDecl = 1;
}

def Td_Desc : TypeDef<Td_Dialect, "Desc"> {
  let summary = "descriptor";
  let mnemonic = "desc";
  let parameters = (ins "::mlir::RankedTensorType":$block);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

class Td_Predicate<string function, string summary>
    : Type<CPred<"::tdkit::td::" # function # "($_self)">, summary>;

def Td_Integer : Td_Predicate<"isInteger", "i1, i8, i16, i32 or i64">;
def Td_Float : Td_Predicate<"isFloat", "float of 8, 16, 32 or 64 bits">;
def Td_Number : Td_Predicate<"isNumber", "number">;
def Td_Scalar : Td_Predicate<"isScalar", "number or pointer">;

class Td_TileOf<Type element>
    : Type<And<[CPred<"::tdkit::td::isTile($_self)">,
                SubstLeaves<"$_self", "::mlir::getElementTypeOrSelf($_self)", element.predicate>]>,
           "static, non-empty tensor of " # element.summary, "::mlir::RankedTensorType">;

class Td_Like<Type element>
    : Type<Or<[element.predicate, Td_TileOf<element>.predicate]>,
           element.summary # ", or a static, non-empty tensor of such">;

def Td_Tile : Td_TileOf<Td_Scalar>;
def Td_NumberTile : Td_TileOf<Td_Number>;

// `to` has the type that the C++ `function` makes of the type of `from`.
class Td_Derives<string from, string to, string function, string summary>
    : TypesMatchWith<summary, from, to, function # "($_self)">;

class Td_MaskedLike<string from>
    : OptionalTypesMatchWith<"mask is i1 in the shape of " # from, from, "mask",
                             "::tdkit::td::maskType($_self)">;

// The C API cannot read our own enums, so a choice among words is a string attribute.
class Td_OneOf<list<string> words>
    : StringBasedAttr<
          And<[CPred<"::llvm::isa<::mlir::StringAttr>($_self)">,
               Or<!foreach(word, words,
                           CPred<"::llvm::cast<::mlir::StringAttr>($_self) == \"" # word # "\"">)>]>,
          "one of " # !interleave(words, ", ")>;

def Td_AtomicKind : Td_OneOf<["add", "and", "or", "xor", "max", "min", "umax", "umin", "xchg"]>;
def Td_Ordering : Td_OneOf<["relaxed", "acquire", "release", "acq_rel"]>;

#endif  // TD_BASE
