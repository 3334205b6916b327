// RUN: td-opt %s --td-ascend-loop-strips | FileCheck %s
!buffer = memref<256xi8, "UB">
!tile = memref<1x64xf32, "rows">
!global = memref<?x?xf32, "global">
#four = array<i32: 1, 4>

// CHECK-LABEL: @only_what_outlives_its_run_is_copied
// CHECK: %[[KEPT:.*]] = tile.buffer {ascend.per_strip} : memref<1024xi8, "UB">
// CHECK-NEXT: scf.for %[[STRIP:.*]] = %{{.*}} to %c4_i32
// CHECK-NEXT: arith.sitofp %[[STRIP]]
// CHECK-NEXT: tile.buffer : memref<256xi8, "UB">
// CHECK: %[[OFFSET:.*]] = arith.muli %[[STRIP]], %c256_i32
// CHECK-NEXT: tile.view %[[KEPT]][%[[OFFSET]]]
// CHECK: tile.send
// CHECK: scf.for
// CHECK: "TLOG"
func.func @only_what_outlives_its_run_is_copied() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %strip = tile.place "strip"
  %x = arith.sitofp %strip : i32 to f32
  %brief = tile.buffer {ascend.strips = #four} : !buffer
  %brief_tile = tile.view %brief[%c0] valid %c1, %c64 {ascend.strips = #four} : !buffer -> !tile
  tile.pto "TEXPANDS" %brief_tile, %x {ascend.strips = #four} : !tile, f32
  %kept = tile.buffer {ascend.strips = #four} : !buffer
  %kept_tile = tile.view %kept[%c0] valid %c1, %c64 {ascend.strips = #four} : !buffer -> !tile
  tile.pto "TEXP" %kept_tile, %brief_tile {ascend.strips = #four} : !tile, !tile
  tile.send ring 2
  %again = tile.view %kept[%c0] valid %c1, %c64 {ascend.strips = #four} : !buffer -> !tile
  tile.pto "TLOG" %again, %again {ascend.strips = #four} : !tile, !tile
  return
}

// CHECK-LABEL: @unmarked
// CHECK-NOT: scf.for
// CHECK: "TEXPANDS"
func.func @unmarked(%x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %only = tile.buffer : !buffer
  %only_tile = tile.view %only[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXPANDS" %only_tile, %x : !tile, f32
  return
}
