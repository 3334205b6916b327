// RUN: td-opt %s --td-ascend-synchronize | FileCheck %s
!buffer = memref<256xi8, "UB">
!tile = memref<1x64xf32, "rows">
!global = memref<?x?xf32, "global">

// The next trip's load waits for the vector unit, which has waited for nothing since the store
// began: so the result, which the store reads, needs its own flag.
// CHECK-LABEL: @every_dependence_around_a_loop
// CHECK: scf.for
// CHECK-NEXT: tile.order "V" before "MTE2"
// CHECK-NEXT: "TLOAD"
// CHECK-DAG: tile.order "MTE2" before "V"
// CHECK-DAG: tile.order "MTE3" before "V"
// CHECK: "TEXP"
// CHECK-NEXT: tile.order "V" before "V"
// CHECK-NEXT: "TLOG"
// CHECK-NEXT: tile.order "V" before "MTE3"
// CHECK-NEXT: "TSTORE"
func.func @every_dependence_around_a_loop(%g: !global) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %in = tile.buffer {ascend.address = 0} : !buffer
  %in_tile = tile.view %in[%c0] valid %c1, %c64 : !buffer -> !tile
  %out = tile.buffer {ascend.address = 256} : !buffer
  %out_tile = tile.view %out[%c0] valid %c1, %c64 : !buffer -> !tile
  scf.for %i = %c0 to %c64 step %c1 : i32 {
    tile.pto "TLOAD" %in_tile, %g : !tile, !global
    tile.pto "TEXP" %out_tile, %in_tile : !tile, !tile
    tile.pto "TLOG" %out_tile, %out_tile : !tile, !tile
    tile.pto "TSTORE" %g, %out_tile : !global, !tile
  } {ascend.parallel}
  return
}

// CHECK-LABEL: @through_global_memory_and_a_reused_address
// CHECK: "TSTORE"
// CHECK-NEXT: tile.order "MTE3" before "MTE2"
// CHECK-NEXT: "TLOAD"
// CHECK-NEXT: tile.order "MTE2" before "V"
// CHECK-NEXT: "TEXPANDS"
func.func @through_global_memory_and_a_reused_address(%g: !global, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %stored = tile.buffer {ascend.address = 0} : !buffer
  %stored_tile = tile.view %stored[%c0] valid %c1, %c64 : !buffer -> !tile
  %loaded = tile.buffer {ascend.address = 256} : !buffer
  %loaded_tile = tile.view %loaded[%c0] valid %c1, %c64 : !buffer -> !tile
  %filled = tile.buffer {ascend.address = 384} : !buffer
  %filled_tile = tile.view %filled[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TSTORE" %g, %stored_tile : !global, !tile
  tile.pto "TLOAD" %loaded_tile, %g : !tile, !global
  tile.pto "TEXPANDS" %filled_tile, %x : !tile, f32
  return
}

// CHECK-LABEL: @slot_needs_only_its_ready_flag
// CHECK-NOT: tile.order
// CHECK: tile.order "MTE2" before "V" for %
// CHECK-NOT: tile.order
func.func @slot_needs_only_its_ready_flag(%g: !global) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  scf.for %i = %c0 to %c64 step %c1 : i32 {
    %slot = tile.acquire "loads" : !buffer
    %slot_tile = tile.view %slot[%c0] valid %c1, %c64 : !buffer -> !tile
    tile.pto "TLOAD" %slot_tile, %g : !tile, !global
    tile.pto "TEXP" %slot_tile, %slot_tile : !tile, !tile
    tile.release %slot : !buffer
  }
  return
}

// CHECK-LABEL: @independent
// CHECK-NOT: tile.order
func.func @independent(%g: !global, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %loaded = tile.buffer {ascend.address = 0} : !buffer
  %loaded_tile = tile.view %loaded[%c0] valid %c1, %c64 : !buffer -> !tile
  %filled = tile.buffer {ascend.address = 256} : !buffer
  %filled_tile = tile.view %filled[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TLOAD" %loaded_tile, %g : !tile, !global
  tile.pto "TEXPANDS" %filled_tile, %x : !tile, f32
  return
}
