// RUN: td-opt %s --td-ascend-rotate --set copies=3 | FileCheck %s
!buffer = memref<256xi8, "UB">
!tile = memref<1x64xf32, "rows">
!global = memref<?x?xf32, "global">

// The first buffer would still be in its slot when the loop came round to it.
// CHECK-LABEL: @only_short_stays_rotate
// CHECK: tile.buffer
// CHECK: scf.for
// CHECK-NEXT: %[[SLOT:.*]] = tile.acquire "loads" {ascend.slot_bytes = 256 : i64, ascend.slots = 3 : i64}
// CHECK: "TLOAD"
// CHECK-NEXT: "TADD"
// CHECK-NEXT: tile.release %[[SLOT]]
// CHECK-NEXT: "TEXP"
func.func @only_short_stays_rotate(%g: !global) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %sum = tile.buffer : !buffer
  %sum_tile = tile.view %sum[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TLOAD" %sum_tile, %g : !tile, !global
  scf.for %i = %c0 to %c64 step %c1 : i32 {
    %term = tile.buffer : !buffer
    %term_tile = tile.view %term[%c0] valid %c1, %c64 : !buffer -> !tile
    tile.pto "TLOAD" %term_tile, %g : !tile, !global
    tile.pto "TADD" %sum_tile, %sum_tile, %term_tile : !tile, !tile, !tile
    tile.pto "TEXP" %sum_tile, %sum_tile : !tile, !tile
  }
  return
}
