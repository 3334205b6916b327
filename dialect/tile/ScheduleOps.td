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
