// Ops that exist only inside the AMD target's pipeline.

def Tile_RelayoutOp : Tile_Op<"relayout", [Pure, AllTypesMatch<["src", "result"]>]> {
  let summary = "The same values, spread differently over a GPU's threads";
  let arguments = (ins Td_Tile:$src);
  let results = (outs Td_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}
