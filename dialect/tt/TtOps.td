// Triton's ops. They exist only to be read, so they have no folders and no declared effects, and
// they verify just what td-import relies on: the ops that they become verify the rest.
include "dialect/tt/TtTypes.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"

class Tt_Op<string mnemonic, dag inputs, dag outputs, string format, list<Trait> traits = []>
    : Op<Tt_Dialect, mnemonic, traits> {
  let arguments = inputs;
  let results = outputs;
  let assemblyFormat = format;
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), "(void)$_state;">];  // TableGen wants one; we never build these.
}

class Tt_Loads<string value>
    : OptionalTypesMatchWith<value # " has the type that ptr points to", "ptr", value,
                             "::tdkit::tt::loadedType($_self)">;
class Tt_Masks<string source>
    : OptionalTypesMatchWith<"mask has the shape of " # source, source, "mask",
                             "::tdkit::tt::maskType($_self)">;
class Tt_OperandsPerAxis<int count, string block>
    : PredOpTrait<"it has " # count # " operand(s) for each axis of its block",
                  CPred<"::tdkit::tt::hasOperandsPerAxis(&$_op, " # count # ", " # block # ")">>;

// Functions

def Tt_FuncOp : Op<Tt_Dialect, "func", [FunctionOpInterface, IsolatedFromAbove]> {
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region AnyRegion:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    ::mlir::Region *getCallableRegion() { return &getBody(); }
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
  }];
}

def Tt_CallOp : Tt_Op<"call", (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args),
    (outs Variadic<AnyType>:$values),
    "$callee `(` $args `)` attr-dict `:` functional-type($args, $values)">;

class Tt_Terminator<string mnemonic, string parent>
    : Tt_Op<mnemonic, (ins Variadic<AnyType>:$values), (outs),
            "attr-dict ($values^ `:` type($values))?", [Terminator, HasParent<parent>]>;

def Tt_ReturnOp : Tt_Terminator<"return", "FuncOp"> { let hasVerifier = 1; }

// The grid, and ops for their effect alone

class Tt_GridOp<string mnemonic>
    : Tt_Op<mnemonic, (ins Tt_Axis:$axis), (outs I32:$result), "$axis attr-dict `:` type($result)">;

def Tt_GetProgramIdOp : Tt_GridOp<"get_program_id">;
def Tt_GetNumProgramsOp : Tt_GridOp<"get_num_programs">;
def Tt_GridWaitOp : Tt_Op<"grid_dependency_wait", (ins), (outs), "attr-dict">;
def Tt_GridLaunchOp : Tt_Op<"grid_dependency_launch_dependents", (ins), (outs), "attr-dict">;

def Tt_PrintOp : Tt_Op<"print",
    (ins StrAttr:$prefix, BoolAttr:$hex, Variadic<Tt_Value>:$args, DenseI32ArrayAttr:$isSigned),
    (outs), "$prefix attr-dict (`:` $args^ `:` type($args))?">;
def Tt_AssertOp : Tt_Op<"assert", (ins Tt_Bools:$condition, StrAttr:$message), (outs),
    "$condition `,` $message attr-dict `:` type($condition)">;

// Elementwise ops

class Tt_UnaryOp<string mnemonic, Type from, Type to, dag attributes = (ins),
                 string keywords = "attr-dict">
    : Tt_Op<mnemonic, !con((ins from:$src), attributes), (outs to:$result),
            "$src " # keywords # " `:` type($src) `->` type($result)">;

class Tt_BinaryOp<string mnemonic, Type type>
    : Tt_Op<mnemonic, (ins type:$x, type:$y), (outs type:$result),
            "$x `,` $y attr-dict `:` type($x)", [AllTypesMatch<["x", "y", "result"]>]>;

def Tt_IntToPtrOp : Tt_UnaryOp<"int_to_ptr", Tt_Like<[I64]>, Tt_Pointers>;
def Tt_PtrToIntOp : Tt_UnaryOp<"ptr_to_int", Tt_Pointers, Tt_Like<[I64]>>;
def Tt_BitcastOp : Tt_UnaryOp<"bitcast", Tt_Value, Tt_Value>;
def Tt_FpToFpOp : Tt_UnaryOp<"fp_to_fp", Tt_Floats, Tt_Floats,
    (ins OptionalAttr<Tt_Rounding>:$rounding), "attr-dict (`,` `rounding` `=` $rounding^)?">;

def Tt_PreciseDivFOp : Tt_BinaryOp<"precise_divf", Tt_Floats>;
def Tt_ApproxDivFOp : Tt_BinaryOp<"approx_divf", Tt_Floats>;
def Tt_MulhiUIOp : Tt_BinaryOp<"mulhiui", Tt_Integers>;
def Tt_PreciseSqrtOp : Tt_Op<"precise_sqrt", (ins Tt_Floats:$x), (outs Tt_Floats:$result),
    "$x attr-dict `:` type($x)", [AllTypesMatch<["x", "result"]>]>;
def Tt_ClampFOp : Tt_Op<"clampf",
    (ins Tt_Floats:$x, Tt_Floats:$low, Tt_Floats:$high, Tt_PropagateNan:$propagateNan),
    (outs Tt_Floats:$result),
    "$x `,` $low `,` $high `,` `propagateNan` `=` $propagateNan attr-dict `:` type($result)",
    [AllTypesMatch<["result", "x", "low", "high"]>]>;

def Tt_ExternElementwiseOp : Tt_Op<"extern_elementwise",
    (ins Variadic<Tt_Value>:$args, StrAttr:$symbol), (outs Tt_Value:$result),
    "$args attr-dict `:` functional-type($args, $result)">;
def Tt_InlineAsmOp : Tt_Op<"elementwise_inline_asm",
    (ins StrAttr:$asm_string, Variadic<AnyType>:$args), (outs Variadic<AnyType>:$values),
    "$asm_string attr-dict ($args^ `:` type($args))? `->` type($values)">;

// Shapes

def Tt_MakeRangeOp : Tt_Op<"make_range", (ins I32Attr:$start, I32Attr:$end),
    (outs 1DTensorOf<[I32]>:$result), "attr-dict `:` type($result)">;

def Tt_SplatOp : Tt_UnaryOp<"splat", Tt_Scalar, Tt_Tensor>;
def Tt_BroadcastOp : Tt_UnaryOp<"broadcast", Tt_Tensor, Tt_Tensor>;
def Tt_ExpandDimsOp : Tt_UnaryOp<"expand_dims", Tt_Tensor, Tt_Tensor, (ins I32Attr:$axis)>;
def Tt_TransOp : Tt_UnaryOp<"trans", Tt_Tensor, Tt_Tensor, (ins DenseI32ArrayAttr:$order)>;
def Tt_ReshapeOp : Tt_UnaryOp<"reshape", Tt_Tensor, Tt_Tensor,
    (ins UnitAttr:$allow_reorder, UnitAttr:$efficient_layout),
    "oilist(`allow_reorder` $allow_reorder | `efficient_layout` $efficient_layout) attr-dict">;
def Tt_UnsplatOp : Tt_Op<"unsplat", (ins Tt_Tensor:$src), (outs Tt_Scalar:$result),
    "$src attr-dict `:` type($src)",
    [TypesMatchWith<"the result is an element of src", "src", "result",
                    "::mlir::getElementTypeOrSelf($_self)">]>;

class Tt_PairOp<string mnemonic>
    : Tt_Op<mnemonic, (ins Tt_Tensor:$lhs, Tt_Tensor:$rhs), (outs Tt_Tensor:$result),
            "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)",
            [AllTypesMatch<["lhs", "rhs"]>]>;

def Tt_CatOp : Tt_PairOp<"cat">;
def Tt_JoinOp : Tt_PairOp<"join">;
def Tt_SplitOp : Tt_Op<"split", (ins Tt_Tensor:$src), (outs Tt_Tensor:$lhs, Tt_Tensor:$rhs),
    "$src attr-dict `:` type($src) `->` type($lhs)", [AllTypesMatch<["lhs", "rhs"]>]>;

def Tt_GatherOp : Tt_Op<"gather", (ins Tt_Tensor:$src, Tt_Integers:$indices, I32Attr:$axis),
    (outs Tt_Tensor:$result),
    "$src `[` $indices `]` attr-dict `:` functional-type(operands, results)">;
def Tt_HistogramOp : Tt_Op<"histogram", (ins Tt_Tensor:$src, Optional<Tt_Bools>:$mask),
    (outs Tt_Tensor:$result), "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)",
    [Tt_Masks<"src">]>;

// Dots, and ops with a scalar region, which have only the generic spelling

def Tt_DotOp : Tt_Op<"dot",
    (ins Tt_Tensor:$a, Tt_Tensor:$b, Tt_Tensor:$acc, OptionalAttr<Tt_Precision>:$inputPrecision),
    (outs Tt_Tensor:$result), [{
      $a `,` $b `,` $acc (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict
      `:` type($a) `*` type($b) `->` type($result)
    }], [AllTypesMatch<["result", "acc"]>]>;

def Tt_DotScaledOp : Tt_Op<"dot_scaled",
    (ins AnyType:$a, AnyType:$b, AnyType:$acc, Optional<AnyType>:$a_scale,
         Optional<AnyType>:$b_scale, Tt_ScaledType:$a_elem_type, Tt_ScaledType:$b_elem_type,
         OptionalAttr<BoolAttr>:$lhs_k_pack, OptionalAttr<BoolAttr>:$rhs_k_pack),
    (outs AnyType:$result), [{
      $a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $acc
      `lhs` `=` $a_elem_type `rhs` `=` $b_elem_type attr-dict
      `:` type($a) (`,` type($a_scale)^)? `*` type($b) (`,` type($b_scale)^)? `->` type($result)
    }], [AttrSizedOperandSegments, AllTypesMatch<["result", "acc"]>]>;

class Tt_RegionOp<string mnemonic, dag attributes>
    : Tt_Op<mnemonic, !con((ins Variadic<Tt_Tensor>:$srcs), attributes),
            (outs Variadic<Tt_Value>:$values), ?,
            [PredOpTrait<"it has an operand", CPred<"$_op.getNumOperands() > 0">>]> {
  let regions = (region MinSizedRegion<1>:$body);
}

def Tt_ReduceOp : Tt_RegionOp<"reduce", (ins I32Attr:$axis)>;
def Tt_ScanOp : Tt_RegionOp<"scan", (ins I32Attr:$axis, BoolAttr:$reverse)>;
def Tt_MapOp : Tt_RegionOp<"map_elementwise", (ins ConfinedAttr<I32Attr, [IntPositive]>:$pack)>;
def Tt_ReduceReturnOp : Tt_Terminator<"reduce.return", "ReduceOp">;
def Tt_ScanReturnOp : Tt_Terminator<"scan.return", "ScanOp">;
def Tt_MapReturnOp : Tt_Terminator<"map_elementwise.return", "MapOp">;

// Pointers and block pointers

defvar kCacheHints = (ins OptionalAttr<Tt_Cache>:$cache, OptionalAttr<Tt_Eviction>:$evict);
class Tt_CacheKeywords {
  string text = " oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict) ";
}

def Tt_AddPtrOp : Tt_Op<"addptr", (ins Tt_Pointers:$ptr, Tt_Integers:$offset),
    (outs Tt_Pointers:$result), "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)",
    [AllTypesMatch<["result", "ptr"]>]>;

def Tt_MakeTensorPtrOp : Tt_Op<"make_tensor_ptr",
    (ins Tt_PlainPointer:$base, Variadic<I64>:$shape, Variadic<I64>:$strides,
         Variadic<I32>:$offsets, DenseI32ArrayAttr:$order),
    (outs Tt_BlockPointer:$result),
    "$base `,` `[` $shape `]` `,` `[` $strides `]` `,` `[` $offsets `]` attr-dict `:` type($result)",
    [SameVariadicOperandSize, Tt_OperandsPerAxis<3, "$result.getType()">,
     TypesMatchWith<"base points to an element of the block", "result", "base",
                    "::tdkit::tt::elementPointerType($_self)">]>;

def Tt_AdvanceOp : Tt_Op<"advance", (ins Tt_BlockPointer:$ptr, Variadic<I32>:$offsets),
    (outs Tt_BlockPointer:$result), "$ptr `,` `[` $offsets `]` attr-dict `:` type($result)",
    [AllTypesMatch<["result", "ptr"]>, Tt_OperandsPerAxis<1, "$result.getType()">]>;

def Tt_LoadOp : Tt_Op<"load",
    !con((ins Tt_Address:$ptr, Optional<Tt_Bools>:$mask, Optional<Tt_Value>:$other,
              OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck, OptionalAttr<Tt_Padding>:$padding,
              OptionalAttr<BoolAttr>:$isVolatile), kCacheHints),
    (outs Tt_Value:$result),
    "$ptr (`,` $mask^)? (`,` $other^)?" # Tt_CacheKeywords<>.text # "attr-dict `:` type($ptr)",
    [AttrSizedOperandSegments, Tt_Loads<"result">, Tt_Loads<"other">, Tt_Masks<"ptr">]>;

def Tt_StoreOp : Tt_Op<"store",
    !con((ins Tt_Address:$ptr, Tt_Value:$value, Optional<Tt_Bools>:$mask,
              OptionalAttr<DenseI32ArrayAttr>:$boundaryCheck), kCacheHints),
    (outs), "$ptr `,` $value (`,` $mask^)?" # Tt_CacheKeywords<>.text # "attr-dict `:` type($ptr)",
    [Tt_Loads<"value">, Tt_Masks<"ptr">]>;

// Atomics

class Tt_AtomicOp<string mnemonic, dag inputs, dag outputs, string format, list<Trait> traits,
                  string prefix = "">
    : Tt_Op<mnemonic, !con((ins Tt_Ordering:$sem, Tt_Scope:$scope, Tt_Pointers:$ptr), inputs),
            outputs, prefix # "$sem `,` $scope `,` $ptr " # format, traits>;

def Tt_AtomicRmwOp : Tt_AtomicOp<"atomic_rmw",
    (ins Tt_Value:$value, Optional<Tt_Bools>:$mask, Tt_AtomicKind:$atomic_rmw_op),
    (outs Tt_Value:$result),
    "`,` $value (`,` $mask^)? attr-dict `:` functional-type(operands, results)", [],
    "$atomic_rmw_op `,` ">;
def Tt_AtomicCasOp : Tt_AtomicOp<"atomic_cas", (ins Tt_Value:$expected, Tt_Value:$value),
    (outs Tt_Value:$result),
    "`,` $expected `,` $value attr-dict `:` functional-type(operands, results)", []>;
def Tt_AtomicLoadOp : Tt_AtomicOp<"atomic_load", (ins Optional<Tt_Bools>:$mask),
    (outs Tt_Value:$result), "(`,` $mask^)? attr-dict `:` functional-type(operands, results)",
    [Tt_Loads<"result">]>;
def Tt_AtomicStoreOp : Tt_AtomicOp<"atomic_store", (ins Tt_Value:$value, Optional<Tt_Bools>:$mask),
    (outs), "`,` $value (`,` $mask^)? attr-dict `:` type($ptr)",
    [Tt_Loads<"value">, Tt_Masks<"ptr">]>;
def Tt_AtomicPollOp : Tt_AtomicOp<"atomic_poll", (ins Tt_Integers:$expected, Optional<I64>:$timeout),
    (outs Tt_Bools:$result), [{
      `,` $expected (`timeout` $timeout^)? attr-dict
      `:` type($ptr) `,` type($expected) `->` type($result)
    }], []>;

// Descriptors

def Tt_MakeDescriptorOp : Tt_Op<"make_tensor_descriptor",
    (ins Tt_PlainPointer:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
         OptionalAttr<Tt_Padding>:$padding),
    (outs Tt_Descriptor:$result),
    "$base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict `:` type($base) `,` type($result)",
    [SameVariadicOperandSize, Tt_OperandsPerAxis<2, "$result.getType()">]>;

def Tt_DescriptorLoadOp : Tt_Op<"descriptor_load",
    !con((ins Tt_Descriptor:$desc, Variadic<I32>:$offsets), kCacheHints), (outs Tt_Tensor:$result),
    "$desc `[` $offsets `]`" # Tt_CacheKeywords<>.text #
    "attr-dict `:` qualified(type($desc)) `->` type($result)">;

class Tt_DescriptorWriteOp<string mnemonic, dag attributes = (ins), string prefix = "">
    : Tt_Op<mnemonic,
            !con((ins Tt_Descriptor:$desc, Tt_Tensor:$value, Variadic<I32>:$offsets), attributes),
            (outs), prefix # [{
              $desc `[` $offsets `]` `,` $value attr-dict
              `:` qualified(type($desc)) `,` type($value)
            }]>;

def Tt_DescriptorStoreOp : Tt_DescriptorWriteOp<"descriptor_store">;
def Tt_DescriptorReduceOp
    : Tt_DescriptorWriteOp<"descriptor_reduce", (ins Tt_ReduceKind:$kind), "$kind `,` ">;

def Tt_DescriptorGatherOp : Tt_Op<"descriptor_gather",
    (ins Tt_Descriptor:$desc, Tt_TensorOf<[I16, I32]>:$rows, I32:$column), (outs Tt_Tensor:$result),
    "$desc `[` $rows `,` $column `]` attr-dict `:` functional-type(operands, results)">;
def Tt_DescriptorScatterOp : Tt_Op<"descriptor_scatter",
    (ins Tt_Descriptor:$desc, Tt_TensorOf<[I16, I32]>:$rows, I32:$column, Tt_Tensor:$value), (outs),
    "$desc `[` $rows `,` $column `]` `,` $value attr-dict `:` type(operands)">;
