// Ops of the CPU target's schedule. Its storage level is a dialect of its own, cpu.

def Tile_CopyOp : Tile_Op<"copy", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "The same elements in storage of their own";
  let arguments = (ins Td_Tile:$src);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}

def Tile_MaskedDotOp : Tile_Op<"masked_dot", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "A dot that may skip what a mask, in the shape of the value it `masks`, hides";
  let arguments = (ins Td_NumberTile:$a, Td_NumberTile:$b, Td_NumberTile:$acc,
                       Td_TileOf<I1>:$mask, Td_OneOf<["result", "lhs", "rhs"]>:$masks);
  let results = (outs Td_NumberTile:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $acc `,` $mask `masks` $masks attr-dict `:` type($a) `,` type($b) `,` type($mask)
    `->` type($acc)
  }];
  let hasVerifier = 1;
}

def Tile_RunsOp : Tile_Op<"runs", [
    Pure, AllTypesMatch<["pointers", "result"]>, AllTypesMatch<["steps", "lengths"]>,
    AllShapesMatch<["pointers", "steps"]>]> {
  let summary = "Equals `pointers`, and tells the access that uses it where its runs are";
  let description = [{
    From element i on, for lengths[i] elements along `axis`, the pointers advance by steps[i] and
    the access's mask stays the same. A length below 1 counts as 1. `period` is a guess, a power of
    two at whose multiples runs probably start; it is absent if a divisor is not a constant.
    The condition of an assert may take the place of the pointers; its steps are 0.
    On gfx942 the lengths leave the mask out, and `period` is the width of the access.
  }];
  let arguments = (ins Td_Tile:$pointers, Td_TileOf<I64>:$steps, Td_TileOf<I64>:$lengths,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$axis,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$period);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = [{
    $pointers `steps` $steps `lengths` $lengths `axis` $axis attr-dict `:` type($pointers) `,`
    type($steps)
  }];
}

def Tile_LiveOp : Tile_Op<"live", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "Equals `src`, and says that its user ignores the slices of `axis` from `end` on";
  let arguments = (ins Td_Tile:$src, I64:$end, ConfinedAttr<I32Attr, [IntNonNegative]>:$axis);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src `to` $end `axis` $axis attr-dict `:` type($src)";
}

def Tile_PanelsOp : Tile_Op<"panels", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs its whole body on one slice of an axis at a time";
  let description = [{
    Each op that computes a tile names the sliced axis of its result in `cpu.panel_axis`. Slices
    that start at or after `limit` are skipped, which leaves those results unspecified.
  }];
  let arguments = (ins I64:$limit, ConfinedAttr<I64Attr, [IntPositive]>:$width);
  let results = (outs Variadic<Td_Tile>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "`of` $width `to` $limit (`->` type($results)^)? $body attr-dict";
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, HasParent<"PanelsOp">]> {
  let summary = "Names the tiles that outlive the panels";
  let arguments = (ins Variadic<Td_Tile>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
