// The dialect, types and enumerations of Triton's IR, as far as reading it needs them.
#ifndef TT_TYPES
#define TT_TYPES

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tt_Dialect : Dialect {
  let name = "tt";
  let summary = "Triton's front-end IR, in the spellings of Triton 3.4 to 3.9";
  let cppNamespace = "::tdkit::tt";
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &, ::mlir::Type) const override;
  }];
}

// A pointer to a tensor is a block pointer. An address space is read and dropped.
def Tt_Pointer : TypeDef<Tt_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let parameters = (ins "::mlir::Type":$pointee);
  let hasCustomAssemblyFormat = 1;
}

// Spelled <tensor<8xf32>> up to Triton 3.7 and <8xf32> since. Integer elements carry a sign.
def Tt_Descriptor : TypeDef<Tt_Dialect, "Descriptor"> {
  let mnemonic = "tensordesc";
  let parameters = (ins "::mlir::RankedTensorType":$block);
  let hasCustomAssemblyFormat = 1;
}

class Tt_TensorOf<list<Type> elements> : StaticShapeTensorOf<elements>;
class Tt_Like<list<Type> elements> : AnyTypeOf<!listconcat(elements, [Tt_TensorOf<elements>])>;

def Tt_BlockPointer : Type<CPred<"::tdkit::tt::isBlockPointer($_self)">, "block pointer",
                           "::tdkit::tt::PointerType">;
def Tt_PlainPointer : Type<And<[Tt_Pointer.predicate, Neg<Tt_BlockPointer.predicate>]>, "pointer",
                           "::tdkit::tt::PointerType">;
def Tt_Tensor : Tt_TensorOf<[AnyFloat, AnySignlessInteger, Tt_PlainPointer]>;
def Tt_Scalar : AnyTypeOf<[AnyFloat, AnySignlessInteger, Tt_PlainPointer]>;
def Tt_Value : AnyTypeOf<[Tt_Scalar, Tt_Tensor]>;
def Tt_Bools : Tt_Like<[I1]>;
def Tt_Integers : Tt_Like<[AnySignlessInteger]>;
def Tt_Floats : Tt_Like<[AnyFloat]>;
def Tt_Pointers : Tt_Like<[Tt_PlainPointer]>;
def Tt_Address : AnyTypeOf<[Tt_Pointers, Tt_BlockPointer]>;

// The generic spelling holds these as numbers, counted from `first`.
class Tt_Enum<string name, int first, list<string> words> : I32EnumAttr<name, name,
    !foreach(i, !range(words), I32EnumAttrCase<"k_" # words[i], !add(first, i), words[i]>)> {
  let cppNamespace = "::tdkit::tt";
}

def Tt_Axis : Tt_Enum<"Axis", 0, ["x", "y", "z"]>;
def Tt_Cache : Tt_Enum<"Cache", 1, ["none", "ca", "cg", "wb", "cs", "wt", "cv"]>;
def Tt_Eviction : Tt_Enum<"Eviction", 1, ["evict_normal", "evict_first", "evict_last"]>;
def Tt_Ordering : Tt_Enum<"Ordering", 1, ["relaxed", "acquire", "release", "acq_rel"]>;
def Tt_Scope : Tt_Enum<"Scope", 1, ["gpu", "cta", "sys"]>;
def Tt_Padding : Tt_Enum<"Padding", 1, ["zero", "nan"]>;
def Tt_Rounding : Tt_Enum<"Rounding", 0, ["rtz", "rtne"]>;
def Tt_Precision : Tt_Enum<"Precision", 0, ["tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"]>;
def Tt_ScaledType : Tt_Enum<"ScaledType", 0,
    ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"]>;
def Tt_AtomicKind : Tt_Enum<"AtomicKind", 1,
    ["and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"]>;
def Tt_ReduceKind : Tt_Enum<"ReduceKind", 1,
    ["add", "min", "max", "inc", "dec", "and", "or", "xor"]>;
def Tt_PropagateNan : I32EnumAttr<"PropagateNan", "PropagateNan",
    [I32EnumAttrCase<"k_none", 0, "none">, I32EnumAttrCase<"k_all", 0xFFFF, "all">]> {
  let cppNamespace = "::tdkit::tt";
}

#endif
