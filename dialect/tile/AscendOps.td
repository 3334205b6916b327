// Ops that exist only inside the Ascend target's pipeline.

// Between the cube and the vector cores.

def Tile_TransferOp : Tile_Op<"transfer", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "The same elements on the other kind of core";
  let arguments = (ins Td_Tile:$src, Td_OneOf<["cube", "vector"]>:$to);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src `to` $to attr-dict `:` type($src)";
}

class Tile_RingWaitOp<string mnemonic, string text> : Tile_Op<mnemonic> {
  let summary = text;
  let arguments = (ins I64Attr:$ring);
  let results = (outs Td_Ptr:$slot);
  let assemblyFormat = "`ring` $ring attr-dict `:` qualified(type($slot))";
}

class Tile_RingSignalOp<string mnemonic, string text> : Tile_Op<mnemonic> {
  let summary = text;
  let arguments = (ins I64Attr:$ring);
  let assemblyFormat = "`ring` $ring attr-dict";
}

def Tile_ReserveOp : Tile_RingWaitOp<"reserve", "Waits for a ring's next slot to be free">;
def Tile_SendOp : Tile_RingSignalOp<"send", "Hands over the oldest reserved slot">;
def Tile_ReceiveOp : Tile_RingWaitOp<"receive", "Waits for a ring's next slot to be sent">;
def Tile_FreeOp : Tile_RingSignalOp<"free", "Hands back the oldest received slot">;

def Tile_MeetOp : Tile_Op<"meet"> {
  let summary = "The vector cores finish their accesses: those of `all_strips`, or else unmarked ones";
  let arguments = (ins UnitAttr:$all_strips);
  let assemblyFormat = "attr-dict";
}

def Tile_RestripOp : Tile_Op<"restrip", [Pure]> {
  let summary = "The same vector, cut into other `strips`";
  let arguments = (ins Td_Tile:$src, OptionalAttr<DenseI32ArrayAttr>:$strips);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def Tile_PlaceOp : Tile_Op<"place", [Pure]> {
  let summary = "Which strip, vector core of its block or worker this is, or how many workers run";
  let arguments = (ins Td_OneOf<["strip", "core", "worker", "workers"]>:$what);
  let results = (outs I32:$result);
  let assemblyFormat = "$what attr-dict";
}

def Tile_HoldOp : Tile_Op<"hold", [AllTypesMatch<["src", "result"]>]> {
  let summary = "A copy in a buffer of its own, which all strips share";
  let arguments = (ins Td_Tile:$src);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}

def Tile_CarryOp : Tile_Op<"carry"> {
  let summary = "Overwrites held tiles, the first half of its operands, with the second, for the next strip";
  let arguments = (ins Variadic<Td_Tile>:$tiles);
  let results = (outs Variadic<Td_Tile>:$results);
  let assemblyFormat = "$tiles attr-dict `:` type($tiles) `->` type($results)";
}

// On chip. A buffer is a memref of bytes whose memory space names the memory. A tile is a memref
// of elements whose memory space names the layout.

def Tile_BufferOp : Tile_Op<"buffer"> {
  let summary = "On-chip storage; `ascend.address` says where, once that is known";
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tile_AcquireOp : Tile_Op<"acquire"> {
  let summary = "The next of a queue's rotating buffers, once its last reader is done";
  let arguments = (ins StrAttr:$queue);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$queue attr-dict `:` type($result)";
}

def Tile_ReleaseOp : Tile_Op<"release"> {
  let summary = "Gives an acquired buffer back to its queue";
  let arguments = (ins AnyMemRef:$buffer);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer)";
}

def Tile_ViewOp : Tile_Op<"view", [Pure]> {
  let summary = "A tile at a byte offset of a buffer, with its valid rows and columns";
  let arguments = (ins AnyMemRef:$buffer, I32:$offset, I32:$rows, I32:$columns);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $buffer `[` $offset `]` `valid` $rows `,` $columns attr-dict `:` type($buffer) `->` type($result)
  }];
}

def Tile_GlobalOp : Tile_Op<"global", [Pure]> {
  let summary = "Rows of consecutive elements in global memory";
  let arguments = (ins Td_Ptr:$origin, I32:$rows, I32:$columns, I32:$stride);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $origin `valid` $rows `,` $columns `stride` $stride attr-dict `:` qualified(type($origin)) `->`
    type($result)
  }];
}

def Tile_PtoOp : Tile_Op<"pto"> {
  let summary = "One PTO-ISA instruction, which writes its first operand";
  let arguments = (ins StrAttr:$instruction, Variadic<AnyType>:$arguments,
                       OptionalAttr<StrAttr>:$mode);
  let assemblyFormat = "$instruction $arguments attr-dict `:` type($arguments)";
}

def Tile_GetOp : Tile_Op<"get", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads one element of a tile on the scalar unit";
  let arguments = (ins AnyMemRef:$tile, I32:$index);
  let results = (outs Td_Number:$result);
  let assemblyFormat = "$tile `[` $index `]` attr-dict `:` type($tile) `->` type($result)";
}

def Tile_SetOp : Tile_Op<"set"> {
  let summary = "Writes one element of a tile on the scalar unit";
  let arguments = (ins AnyMemRef:$tile, I32:$index, Td_Number:$value);
  let assemblyFormat = "$tile `[` $index `]` `,` $value attr-dict `:` type($tile) `,` type($value)";
}

def Tile_OrderOp : Tile_Op<"order"> {
  let summary = "Makes a pipe wait for all that another was given, by the flag of `slot` if any";
  let arguments = (ins StrAttr:$first, StrAttr:$then, Optional<AnyMemRef>:$slot);
  let assemblyFormat = "$first `before` $then (`for` $slot^ `:` type($slot))? attr-dict";
}
