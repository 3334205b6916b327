// The cpu dialect: the storage level, between the CPU target's schedule and its loops. It is
// internal and free to change.
//
// At this level a tensor is not a value but one of three things:
//
//   a place       has elements in memory: a cpu.buffer, a cpu.view or a table of constants.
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
  }];
  let arguments = (ins Cpu_Count:$bytes, DenseI64ArrayAttr:$strides, Cpu_Axis:$lane_axis,
                       OptionalAttr<Cpu_Axis>:$packed_axis, OptionalAttr<Cpu_Axis>:$panel_axis);
  let results = (outs Res<Td_Tile, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    `bytes` $bytes `strides` $strides `lanes` $lane_axis (`packed` $packed_axis^)?
    (`panel` $panel_axis^)? attr-dict `:` type($result)
  }];
}

def Cpu_ViewOp : Cpu_Op<"view", [
    Pure, AllTypesMatch<["read", "result"]>, Cpu_MadeBy<"read", "tile.read">]> {
  let summary = "The block of a tile.read, used where it lies in global memory";
  let arguments = (ins Td_Tile:$read, Cpu_Axis:$lane_axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$read `lanes` $lane_axis attr-dict `:` type($result)";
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
    widened on the way.
  }];
  let arguments = (ins Td_Tile:$src, Td_Tile:$buffer);
  let assemblyFormat = "$src `into` $buffer attr-dict `:` type($src) `->` type($buffer)";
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
    elements of the buffer unspecified.
  }];
  let arguments = (ins Td_NumberTile:$a, Td_NumberTile:$b, Td_NumberTile:$acc,
                       Td_NumberTile:$buffer, I64:$row_from, I64:$row_to, I64:$column_from,
                       I64:$column_to, I64:$term_from, I64:$term_to,
                       Optional<NoneType>:$prefetch, StrAttr:$instruction, Cpu_Count:$rows,
                       Cpu_Count:$vectors, Cpu_Count:$lanes, Cpu_Count:$unroll);
  let assemblyFormat = [{
    $a `,` $b `,` $acc `into` $buffer `by` $instruction `block` $rows `x` $vectors `x` $lanes
    `unroll` $unroll `rows` ` ` `[` $row_from `,` $row_to `]`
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
  let summary = "An expression equal to the row `src`; evaluating element i prefetches pointer + i";
  let arguments = (ins Td_Tile:$src, Td_Ptr:$pointer);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src `,` $pointer attr-dict `:` type($src) `,` qualified(type($pointer))";
}

#endif  // CPU_OPS
