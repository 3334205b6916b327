// The cpu dialect: the storage level, between the CPU target's schedule and its loops. It is
// internal and free to change.
//
// At this level a tensor is not a value but one of three things:
//
//   a place       has elements in memory: a cpu.buffer, a cpu.view, a cpu.linked or constants.
//   an expression is a formula over places, made of elementwise ops, broadcasts and the like. It
//                 is evaluated by each statement that uses it, when that statement runs.
//   an outcome    is the result of a statement such as td.reduce. Its one user is the cpu.store
//                 that names the buffer in which the statement puts it.
//
// Loops and branches carry only scalars.
#ifndef CPU_OPS
#define CPU_OPS

include "dialect/td/TdBase.td"

def Cpu_Dialect : Dialect {
  let name = "cpu";
  let summary = "Buffers, copies, prefetches and micro-kernels of the CPU target";
  let cppNamespace = "::tdkit::cpu";
  let dependentDialects = ["::tdkit::td::TdDialect"];
}

class Cpu_Op<string mnemonic, list<Trait> traits = []> : Op<Cpu_Dialect, mnemonic, traits>;

class Cpu_MadeBy<string operand, string op>
    : PredOpTrait<operand # " is a " # op, CPred<"isMadeBy($" # operand # ", \"" # op # "\")">>;

def Cpu_Axis : ConfinedAttr<I32Attr, [IntNonNegative]>;
def Cpu_Count : ConfinedAttr<I64Attr, [IntPositive]>;

//===- Places -------------------------------------------------------------------------------------

def Cpu_BufferOp : Cpu_Op<"buffer"> {
  let summary = "Room for a tile in the worker's scratch memory";
  let description = [{
    `strides` are in bytes, and vectors run along `lane_axis`. Neighbours along `packed_axis`
    share 32 bits. With a `panel_axis`, the buffer holds only the current panel of that axis.
    `limits`, if given, has one for each axis: elements at or past it are never wanted, so
    statements need not fill them.
  }];
  let arguments = (ins Variadic<I64>:$limits, Cpu_Count:$bytes, DenseI64ArrayAttr:$strides,
                       Cpu_Axis:$lane_axis, OptionalAttr<Cpu_Axis>:$packed_axis,
                       OptionalAttr<Cpu_Axis>:$panel_axis);
  let results = (outs Res<Td_Tile, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    `bytes` $bytes `strides` $strides `lanes` $lane_axis (`packed` $packed_axis^)?
    (`panel` $panel_axis^)? (`live` ` ` `[` $limits^ `]`)? attr-dict `:` type($result)
  }];
}

def Cpu_ViewOp : Cpu_Op<"view", [
    Pure, AllTypesMatch<["read", "result"]>, Cpu_MadeBy<"read", "tile.read">,
    SameVariadicOperandSize,
    OptionalTypesMatchWith<"the buffer has the block's type", "result", "buffer", "$_self">]> {
  let summary = "The block of a tile.read, used where it lies in global memory";
  let description = [{
    With a `buffer`, the view takes from there each vector that holds padding and, unless `fits`,
    all the others too. With `whole`, a block that fits has no padding.
  }];
  let arguments = (ins Td_Tile:$read, Optional<I1>:$fits, Optional<Td_Tile>:$buffer,
                       Cpu_Axis:$lane_axis, UnitAttr:$whole);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $read (`whole` $whole^)? (`if` $fits^ `else` $buffer)? `lanes` $lane_axis attr-dict `:` type($result)
  }];
}

def Cpu_LinkedOp : Cpu_Op<"linked", [
    Pure, AllTypesMatch<["buffer", "result"]>, Cpu_MadeBy<"buffer", "cpu.buffer">]> {
  let summary = "The result of a gather whose cpu.in_chunks is `linked`";
  let arguments = (ins Td_Tile:$buffer, Td_TileOf<I64>:$table, Cpu_Axis:$lane_axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $buffer `by` $table `lanes` $lane_axis attr-dict `:` type($result) `,` type($table)
  }];
}

//===- Expressions --------------------------------------------------------------------------------

def Cpu_InChunksOp : Cpu_Op<"in_chunks", [
    Pure, AllTypesMatch<["pointers", "result"]>, Cpu_MadeBy<"table", "cpu.buffer">]> {
  let summary = "Equals `pointers`, and gives their access in runs a table to fill and to follow";
  let description = [{
    Each row is cut into equal chunks, which have an entry each, in order. It is the chunk's address
    if one contiguous, unmasked run covers the chunk, and otherwise 0.

    If `linked`, the gather leaves those chunks where they are, and an entry says how many bytes the
    chunk lies after its place in the gather's buffer. That does not go for a chunk with a byte
    between a pair of addresses in `written`. Where a run repeats one element, only its first chunk
    is filled, and the later ones lead to that.
  }];
  let arguments = (ins Td_Tile:$pointers, Td_TileOf<I64>:$table, Variadic<I64>:$written,
                       UnitAttr:$linked);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $pointers `by` $table (`linked` $linked^)? (`written` ` ` `[` $written^ `]`)? attr-dict `:`
    type($result) `,` type($table)
  }];
}

def Cpu_UniformFromOp : Cpu_Op<"uniform_from", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "Equals `src`, whose slices along `axis` are all the same from `start` on";
  let description = [{
    Its user is a td.reduce along that axis, and `start` is a whole number of its iterations.
  }];
  let arguments = (ins Td_Tile:$src, I64:$start, Cpu_Axis:$axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src `at` $start `axis` $axis attr-dict `:` type($src)";
}

//===- Statements ---------------------------------------------------------------------------------

def Cpu_StoreOp : Cpu_Op<"store", [
    AllTypesMatch<["src", "buffer"]>, Cpu_MadeBy<"buffer", "cpu.buffer">]> {
  let summary = "Computes an expression, or a statement's outcome, into a buffer";
  let arguments = (ins Td_Tile:$src, Td_Tile:$buffer);
  let assemblyFormat = "$src `into` $buffer attr-dict `:` type($buffer)";
}

def Cpu_CopyOp : Cpu_Op<"copy", [
    AllShapesMatch<["src", "buffer"]>, Cpu_MadeBy<"buffer", "cpu.buffer">]> {
  let summary = "Copies a place, or the block of a tile.read, into a buffer";
  let description = [{
    A place whose vectors run along another axis is transposed. The floats of a tile.read may be
    widened on the way. If `is_viewed`, only what the cpu.view of that read needs is copied.
  }];
  let arguments = (ins Td_Tile:$src, Td_Tile:$buffer, Optional<I1>:$is_viewed);
  let assemblyFormat = [{
    $src `into` $buffer (`unless` $is_viewed^)? attr-dict `:` type($src) `->` type($buffer)
  }];
}

def Cpu_TrueRangeOp : Cpu_Op<"true_range"> {
  let summary = "A range of an axis outside which a mask is false; empty unless from < to";
  let arguments = (ins Td_TileOf<I1>:$mask, Cpu_Axis:$axis, Cpu_Axis:$lane_axis);
  let results = (outs I64:$from, I64:$to);
  let assemblyFormat = "$mask `axis` $axis `lanes` $lane_axis attr-dict `:` type($mask)";
}

def Cpu_DotOp : Cpu_Op<"dot", [
    AllTypesMatch<["acc", "buffer"]>, Cpu_MadeBy<"buffer", "cpu.buffer">]> {
  let summary = "Computes acc + a b into a buffer, with one micro-kernel";
  let description = [{
    `instruction` names a row of dots.def. The micro-kernel keeps `rows` by `vectors` registers of
    `lanes` sums each, and takes `unroll` terms in each iteration. Terms outside their range are
    skipped. So are register blocks outside the ranges of rows and columns, which leaves those
    elements of the buffer unspecified. With `along_terms`, a register's lanes are partial sums of
    one element, and are added up at the end.
  }];
  let arguments = (ins Td_NumberTile:$a, Td_NumberTile:$b, Td_NumberTile:$acc,
                       Td_NumberTile:$buffer, I64:$row_from, I64:$row_to, I64:$column_from,
                       I64:$column_to, I64:$term_from, I64:$term_to,
                       Optional<NoneType>:$prefetch, StrAttr:$instruction, Cpu_Count:$rows,
                       Cpu_Count:$vectors, Cpu_Count:$lanes, Cpu_Count:$unroll,
                       UnitAttr:$along_terms);
  let assemblyFormat = [{
    $a `,` $b `,` $acc `into` $buffer `by` $instruction `block` $rows `x` $vectors `x` $lanes
    (`along_terms` $along_terms^)? `unroll` $unroll `rows` ` ` `[` $row_from `,` $row_to `]`
    `columns` ` ` `[` $column_from `,` $column_to `]` `terms` ` ` `[` $term_from `,` $term_to `]`
    (`prefetching` $prefetch^)? attr-dict `:` type($a) `,` type($b) `->` type($buffer)
  }];
}

//===- Prefetches ---------------------------------------------------------------------------------

def Cpu_PrefetchOp : Cpu_Op<"prefetch", [SameVariadicOperandSize]> {
  let summary = "Blocks that a cpu.dot prefetches, a few lines in each of its iterations";
  let description = [{
    Block i has rows[i] rows of lines[i] cache lines each, which lie strides[i] bytes apart. All
    prefetches are issued during the first 1/speedup of the dot, and only if `enabled`.
  }];
  let arguments = (ins I1:$enabled, Variadic<I64>:$addresses, Variadic<I64>:$strides,
                       DenseI64ArrayAttr:$rows, DenseI64ArrayAttr:$lines, Cpu_Count:$speedup);
  let results = (outs NoneType:$token);
  let assemblyFormat = [{
    `[` $addresses `]` `if` $enabled `strides` ` ` `[` $strides `]` `rows` $rows `lines` $lines
    `speedup` $speedup attr-dict
  }];
}

def Cpu_PrefetchAlongOp : Cpu_Op<"prefetch_along", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "An expression equal to `src`, whose evaluation prefetches from a block alike";
  let description = [{
    Element i stands for the address `address` + sum(i[d] * strides[d]), in bytes.
  }];
  let arguments = (ins Td_Tile:$src, I64:$address, Variadic<I64>:$strides);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src `,` $address `strides` ` ` `[` $strides `]` attr-dict `:` type($src)";
}

#endif  // CPU_OPS
