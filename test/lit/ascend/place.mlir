// RUN: td-opt %s --td-ascend-place --split-input-file --verify-diagnostics 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REPORT < %t

!buffer = memref<65536xi8, "UB">
!tile = memref<1x64xf32, "rows">

// The third takes the place of the first, which is dead by then. The second cannot.
// CHECK: tile.buffer {ascend.address = 0 :
// CHECK: tile.buffer {ascend.address = 65536 :
// CHECK: tile.buffer {ascend.address = 0 :
// REPORT: UB: 131072 of 196608 bytes
func.func @chain() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %first = tile.buffer : !buffer
  %first_tile = tile.view %first[%c0] valid %c1, %c64 : !buffer -> !tile
  %second = tile.buffer : !buffer
  %second_tile = tile.view %second[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXP" %second_tile, %first_tile : !tile, !tile
  %third = tile.buffer : !buffer
  %third_tile = tile.view %third[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXP" %third_tile, %second_tile : !tile, !tile
  return
}

// -----
func.func @too_large() {
  // expected-error @below {{needs 262144 bytes of UB but ascend910b has 196608}}
  %all = tile.buffer : memref<262144xi8, "UB">
  return
}
