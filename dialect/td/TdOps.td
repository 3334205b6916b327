// The ops of the td dialect; docs/dialect.md is their reference. No op needs operand segment
// sizes, so C code builds and reads each from its operand order alone.
#ifndef TD_OPS
#define TD_OPS

include "dialect/td/TdBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

class Td_Op<string mnemonic, list<Trait> traits = []> : Op<Td_Dialect, mnemonic, traits>;

//===- The grid -----------------------------------------------------------------------------------

class Td_GridOp<string mnemonic> : Td_Op<mnemonic, [Pure]> {
  let arguments = (ins ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Td_ProgramIdOp : Td_GridOp<"program_id"> {
  let summary = "This program's index along one axis of the grid";
}

def Td_NumProgramsOp : Td_GridOp<"num_programs"> {
  let summary = "The size of the grid along one axis";
}

//===- Shapes -------------------------------------------------------------------------------------

def Td_RangeOp : Td_Op<"range", [Pure]> {
  let summary = "0, 1, ..., N-1";
  let results = (outs Td_TileOf<I32>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Td_SplatOp : Td_Op<"splat", [
    Pure,
    Td_Derives<"result", "src", "::mlir::getElementTypeOrSelf", "src is an element of result">]> {
  let summary = "A tensor filled with one scalar";
  let arguments = (ins Td_Scalar:$src);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Td_ItemOp : Td_Op<"item", [
    Pure,
    Td_Derives<"src", "result", "::mlir::getElementTypeOrSelf", "result is an element of src">]> {
  let summary = "The only element of a tensor";
  let arguments = (ins Td_Tile:$src);
  let results = (outs Td_Scalar:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

class Td_RearrangeOp<string mnemonic> : Td_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins Td_Tile:$src);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Td_BroadcastOp : Td_RearrangeOp<"broadcast"> {
  let summary = "Repeats a tensor along its axes of size 1";
}

def Td_ReshapeOp : Td_RearrangeOp<"reshape"> {
  let summary = "The same elements, in row-major order, in another shape";
}

def Td_TransposeOp : Td_RearrangeOp<"transpose"> {
  let summary = "Result axis i is source axis order[i]";
  let arguments = (ins Td_Tile:$src, DenseI32ArrayAttr:$order);
  let assemblyFormat = "$src `order` $order attr-dict `:` type($src) `->` type($result)";
}

def Td_SliceOp : Td_RearrangeOp<"slice"> {
  let summary = "The part of a tensor that starts at constant offsets";
  let arguments = (ins Td_Tile:$src, DenseI32ArrayAttr:$offsets);
  let assemblyFormat = "$src `at` $offsets attr-dict `:` type($src) `->` type($result)";
}

def Td_ConcatOp : Td_Op<"concat", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Two tensors end to end along an axis";
  let arguments = (ins Td_Tile:$lhs, Td_Tile:$rhs, I32Attr:$axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `axis` $axis attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Td_TakeOp : Td_Op<"take", [Pure, AllElementTypesMatch<["src", "result"]>]> {
  let summary = "Picks elements of a tensor along an axis";
  let arguments = (ins Td_Tile:$src, Td_TileOf<Td_Integer>:$indices, I32Attr:$axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $src `[` $indices `]` `axis` $axis attr-dict `:` type($src) `,` type($indices) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

//===- Pointers -----------------------------------------------------------------------------------

class Td_PointsTo<string name>
    : Td_Derives<"ptr", name, "::tdkit::td::loadedType", name # " has the type that ptr points to">;

def Td_AddPtrOp : Td_Op<"add_ptr", [Pure, AllTypesMatch<["ptr", "result"]>]> {
  let summary = "Advances pointers by a signed number of elements";
  let arguments = (ins Td_Like<Td_Ptr>:$ptr, Td_Like<Td_Integer>:$offset);
  let results = (outs Td_Like<Td_Ptr>:$result);
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` type($ptr) `,` type($offset)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Td_PtrCastOp : Td_Op<"ptr_cast", [Pure]> {
  let summary = "Pointer to pointer, pointer to i64, or i64 to pointer";
  let arguments = (ins Td_Like<AnyTypeOf<[Td_Ptr, I64]>>:$src);
  let results = (outs Td_Like<AnyTypeOf<[Td_Ptr, I64]>>:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Td_GatherOp : Td_Op<"gather", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, Td_PointsTo<"result">]> {
  let summary = "Reads through pointers; `masking` is an optional mask, then an optional fill";
  // `volatile` is declared in marks.def, because a C++ keyword cannot name a property.
  let arguments = (ins Td_Like<Td_Ptr>:$ptr, Variadic<AnyType>:$masking);
  let results = (outs Td_Like<Td_Scalar>:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Td_ScatterOp : Td_Op<"scatter", [
    MemoryEffects<[MemWrite]>, Td_PointsTo<"value">, Td_MaskedLike<"ptr">]> {
  let summary = "Writes through pointers";
  let arguments = (ins Td_Like<Td_Ptr>:$ptr, Td_Like<Td_Scalar>:$value,
                       Optional<Td_Like<I1>>:$mask);
  let assemblyFormat = "$ptr `,` $value (`,` $mask^)? attr-dict `:` type($ptr)";
}

def Td_AtomicOp : Td_Op<"atomic", [
    MemoryEffects<[MemRead, MemWrite]>, Td_PointsTo<"value">, Td_PointsTo<"result">,
    Td_MaskedLike<"ptr">]> {
  let summary = "Combines values into memory atomically and gives the old contents";
  let arguments = (ins Td_Like<Td_Ptr>:$ptr, Td_Like<Td_Number>:$value,
                       Optional<Td_Like<I1>>:$mask, Td_AtomicKind:$kind, Td_Ordering:$ordering);
  let results = (outs Td_Like<Td_Number>:$result);
  let assemblyFormat = [{
    custom<Word>($kind) custom<Word>($ordering) $ptr `,` $value (`,` $mask^)? attr-dict `:`
    type($ptr)
  }];
  let hasVerifier = 1;
}

def Td_AtomicCasOp : Td_Op<"atomic_cas", [
    MemoryEffects<[MemRead, MemWrite]>, Td_PointsTo<"expected">, Td_PointsTo<"value">,
    Td_PointsTo<"result">]> {
  let summary = "Atomic compare and swap; gives the old contents";
  let arguments = (ins Td_Like<Td_Ptr>:$ptr, Td_Like<Td_Number>:$expected,
                       Td_Like<Td_Number>:$value, Td_Ordering:$ordering);
  let results = (outs Td_Like<Td_Number>:$result);
  let assemblyFormat = [{
    custom<Word>($ordering) $ptr `,` $expected `,` $value attr-dict `:` type($ptr)
  }];
}

//===- Descriptors --------------------------------------------------------------------------------

class Td_IsBlock<string name>
    : Td_Derives<"desc", name, "::tdkit::td::blockType", name # " is one block of desc">;

def Td_MakeDescOp : Td_Op<"make_desc", [Pure]> {
  let summary = "Describes a tensor in memory; `layout` is its shape, strides and optional padding";
  let arguments = (ins Td_Ptr:$base, Variadic<Td_Number>:$layout);
  let results = (outs Td_Desc:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Td_LoadOp : Td_Op<"load", [MemoryEffects<[MemRead]>, Td_IsBlock<"result">]> {
  let summary = "Reads a block, with padding where it leaves the tensor";
  let arguments = (ins Td_Desc:$desc, Variadic<I32>:$offsets,
                       OptionalAttr<DenseI32ArrayAttr>:$unchecked_lower,
                       OptionalAttr<DenseI32ArrayAttr>:$unchecked_upper);
  let results = (outs Td_NumberTile:$result);
  let assemblyFormat = "$desc `[` $offsets `]` attr-dict `:` qualified(type($desc))";
  let hasVerifier = 1;
}

def Td_StoreOp : Td_Op<"store", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, Td_IsBlock<"value">]> {
  let summary = "Writes a block, dropping what leaves the tensor";
  let arguments = (ins Td_Desc:$desc, Td_NumberTile:$value, Variadic<I32>:$offsets,
                       OptionalAttr<DenseI32ArrayAttr>:$unchecked_lower,
                       OptionalAttr<DenseI32ArrayAttr>:$unchecked_upper,
                       OptionalAttr<Td_AtomicKind>:$combine);
  let assemblyFormat = "$desc `[` $offsets `]` `,` $value attr-dict `:` qualified(type($desc))";
  let hasVerifier = 1;
}

def Td_LoadRowsOp : Td_Op<"load_rows", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads one 1xN block for each of a list of rows";
  let arguments = (ins Td_Desc:$desc, Td_TileOf<Td_Integer>:$rows, I32:$column);
  let results = (outs Td_NumberTile:$result);
  let assemblyFormat = [{
    $desc `[` $rows `,` $column `]` attr-dict `:` qualified(type($desc)) `,` type($rows) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

def Td_StoreRowsOp : Td_Op<"store_rows", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes one 1xN block for each of a list of rows";
  let arguments = (ins Td_Desc:$desc, Td_NumberTile:$value, Td_TileOf<Td_Integer>:$rows,
                       I32:$column);
  let assemblyFormat = [{
    $desc `[` $rows `,` $column `]` `,` $value attr-dict `:` qualified(type($desc)) `,`
    type($rows) `,` type($value)
  }];
  let hasVerifier = 1;
}

//===- Computation --------------------------------------------------------------------------------

def Td_DotOp : Td_Op<"dot", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "acc + a b, for matrices or batches of them";
  let arguments = (ins Td_NumberTile:$a, Td_NumberTile:$b, Td_NumberTile:$acc);
  let results = (outs Td_NumberTile:$result);
  let assemblyFormat = "$a `,` $b `,` $acc attr-dict `:` type($a) `,` type($b) `->` type($acc)";
  let hasVerifier = 1;
}

class Td_ScalarBodyOp<string mnemonic>
    : Td_Op<mnemonic, [RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
  let results = (outs Variadic<Td_Like<Td_Scalar>>:$outputs);
  let regions = (region SizedRegion<1>:$combiner);
  let hasRegionVerifier = 1;
}

def Td_ReduceOp : Td_ScalarBodyOp<"reduce"> {
  let summary = "Folds an axis away with an associative, commutative function";
  let arguments = (ins Variadic<Td_Tile>:$srcs, I32Attr:$axis);
  let assemblyFormat = [{
    $srcs `axis` $axis attr-dict `:` type($srcs) `->` type($outputs) $combiner
  }];
}

def Td_ScanOp : Td_ScalarBodyOp<"scan"> {
  let summary = "Inclusive running totals along an axis, by an associative function";
  let arguments = (ins Variadic<Td_Tile>:$srcs, I32Attr:$axis, UnitAttr:$reverse);
  let assemblyFormat = [{
    $srcs `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($srcs) `->` type($outputs)
    $combiner
  }];
}

def Td_MapOp : Td_ScalarBodyOp<"map"> {
  let summary = "Applies a function of scalars to each element";
  let arguments = (ins Variadic<Td_Tile>:$srcs);
  let assemblyFormat = "$srcs attr-dict `:` type($srcs) `->` type($outputs) $combiner";
}

def Td_YieldOp : Td_Op<"yield", [
    Pure, Terminator, ReturnLike, ParentOneOf<["ReduceOp", "ScanOp", "MapOp"]>]> {
  let summary = "Ends the region of a reduce, scan or map";
  let arguments = (ins Variadic<Td_Scalar>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Td_HistogramOp : Td_Op<"histogram", [Pure, Td_MaskedLike<"src">]> {
  let summary = "Counts how often each of 0, 1, ..., N-1 occurs";
  let arguments = (ins Td_TileOf<Td_Integer>:$src, Optional<Td_TileOf<I1>>:$mask);
  let results = (outs Td_TileOf<Td_Integer>:$result);
  let assemblyFormat = "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)";
  let hasVerifier = 1;
}

def Td_LibmOp : Td_Op<"libm", [Pure]> {
  let summary = "An elementwise C math function that the math dialect lacks";
  let arguments = (ins Variadic<Td_Like<Td_Number>>:$args, StrAttr:$name);
  let results = (outs Td_Like<Td_Number>:$result);
  let assemblyFormat = "$name `(` $args `)` attr-dict `:` type($args) `->` type($result)";
  let hasVerifier = 1;
}

//===- Debugging and synchronisation --------------------------------------------------------------

def Td_PrintOp : Td_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "Prints values";
  let arguments = (ins Variadic<Td_Like<Td_Scalar>>:$args, StrAttr:$prefix, UnitAttr:$hex,
                       DenseI32ArrayAttr:$is_signed);
  let assemblyFormat = [{
    $prefix (`hex` $hex^)? `signed` $is_signed attr-dict (`,` $args^ `:` type($args))?
  }];
  let hasVerifier = 1;
}

def Td_AssertOp : Td_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the launch unless every element is true";
  let arguments = (ins Td_Like<I1>:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

def Td_BarrierOp : Td_Op<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Orders this program's earlier memory accesses before its later ones";
  let assemblyFormat = "attr-dict";
}

#endif  // TD_OPS
