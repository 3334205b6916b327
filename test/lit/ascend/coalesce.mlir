// RUN: td-opt %s --td-ascend-coalesce | FileCheck %s
!buffer = memref<256xi8, "UB">
!tile = memref<1x64xf32, "rows">
!global = memref<?x?xf32, "global">

// CHECK-LABEL: @carried_value_is_updated_in_place
// CHECK-COUNT-1: tile.buffer
// CHECK-NOT: {{tile.buffer|TMOV}}
func.func @carried_value_is_updated_in_place(%x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %carried = tile.buffer : !buffer
  %carried_tile = tile.view %carried[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXPANDS" %carried_tile, %x : !tile, f32
  scf.for %i = %c0 to %c64 step %c1 : i32 {
    %next = tile.buffer : !buffer
    %next_tile = tile.view %next[%c0] valid %c1, %c64 : !buffer -> !tile
    tile.pto "TEXP" %next_tile, %carried_tile : !tile, !tile
    tile.pto "TMOV" %carried_tile, %next_tile : !tile, !tile
  }
  return
}

// CHECK-LABEL: @operand_that_the_next_trip_reads
// CHECK-COUNT-2: tile.buffer
func.func @operand_that_the_next_trip_reads(%x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %kept = tile.buffer : !buffer
  %kept_tile = tile.view %kept[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXPANDS" %kept_tile, %x : !tile, f32
  scf.for %i = %c0 to %c64 step %c1 : i32 {
    %result = tile.buffer : !buffer
    %result_tile = tile.view %result[%c0] valid %c1, %c64 : !buffer -> !tile
    tile.pto "TEXP" %result_tile, %kept_tile : !tile, !tile
  }
  return
}

// CHECK-LABEL: @loaded_buffer_stays_free_to_rotate
// CHECK-COUNT-2: tile.buffer
func.func @loaded_buffer_stays_free_to_rotate(%g: !global) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %loaded = tile.buffer : !buffer
  %loaded_tile = tile.view %loaded[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TLOAD" %loaded_tile, %g : !tile, !global
  %result = tile.buffer : !buffer
  %result_tile = tile.view %result[%c0] valid %c1, %c64 : !buffer -> !tile
  tile.pto "TEXP" %result_tile, %loaded_tile : !tile, !tile
  return
}
