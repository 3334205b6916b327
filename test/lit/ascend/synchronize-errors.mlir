// RUN: td-opt %s --td-ascend-synchronize --split-input-file --verify-diagnostics

func.func @no_row(%tile: memref<1x64xf32, "rows">) {
  // expected-error @below {{instructions.def has no pipe for 'TRELU' on this core}}
  tile.pto "TRELU" %tile, %tile : memref<1x64xf32, "rows">, memref<1x64xf32, "rows">
  return
}

// -----
func.func @wrong_core(%sum: memref<16x16xf32, "acc">) {
  // expected-error @below {{instructions.def has no pipe for 'TEXP' on this core}}
  tile.pto "TEXP" %sum, %sum : memref<16x16xf32, "acc">, memref<16x16xf32, "acc">
  return
}
