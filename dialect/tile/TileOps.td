// The tile dialect: the middle layer that every target starts from, and the targets' own ops.
// It is internal and free to change.
#ifndef TILE_OPS
#define TILE_OPS

include "dialect/td/TdBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let summary = "Block accesses as an address, a valid window and a padding";
  let cppNamespace = "::tdkit::tile";
  let dependentDialects = ["::tdkit::td::TdDialect"];
}

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

// Element i of a block lies at origin + sum(i[d] * strides[d]). It is real if `enabled` and
// lower[d] <= i[d] < upper[d] in every axis; the memory of the others is never touched. Bounds
// are not clamped to the block.
class Tile_AccessOp<string mnemonic, string block, list<Trait> traits>
    : Tile_Op<mnemonic, traits # [
          SameVariadicOperandSize,
          Td_Derives<block, "origin", "::tdkit::td::pointerInto",
                     "origin points to an element of " # block>]> {
  dag window = (ins Variadic<I64>:$strides, Variadic<I64>:$lower, Variadic<I64>:$upper);
  string windowFormat = [{
    `if` $enabled `strides` ` ` `[` $strides `]` `from` ` ` `[` $lower `]` `to` ` ` `[` $upper `]`
  }];
  let hasVerifier = 1;
}

def Tile_ReadOp : Tile_AccessOp<"read", "result", [
    MemoryEffects<[MemRead]>,
    Td_Derives<"result", "padding", "::mlir::getElementTypeOrSelf",
               "padding is an element of result">]> {
  let summary = "Reads the real elements of a block and pads the others";
  let arguments = !con((ins Td_Ptr:$origin, I1:$enabled, Td_Number:$padding), window);
  let results = (outs Td_NumberTile:$result);
  let assemblyFormat = "$origin" # windowFormat # "`pad` $padding attr-dict `:` type($result)";
}

def Tile_WriteOp : Tile_AccessOp<"write", "value", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Writes the real elements of a block, or combines them atomically";
  let arguments = !con((ins Td_Ptr:$origin, I1:$enabled, Td_NumberTile:$value), window,
                       (ins OptionalAttr<Td_AtomicKind>:$combine));
  let assemblyFormat = "$origin `,` $value" # windowFormat # "attr-dict `:` type($value)";
}

include "dialect/tile/AmdOps.td"
include "dialect/tile/AscendOps.td"
include "dialect/tile/ScheduleOps.td"

#endif  // TILE_OPS
