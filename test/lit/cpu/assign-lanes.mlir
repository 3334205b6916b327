// RUN: td-opt %s --td-cpu-assign-lanes --set cpu=avx2 | FileCheck %s
!tile = tensor<64x64xf32>

// Transposing the rows once costs less than transposing each block of columns.
// CHECK-LABEL: @transpose_what_is_outside_the_loop
// CHECK: td.dot {{.*}} {cpu.lanes = array<i32: 0>}
// CHECK: td.reduce {{.*}} {cpu.across = false}
func.func @transpose_what_is_outside_the_loop(%p: !td.ptr<f32>, %s: i64, %on: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : !tile
  %a = tile.read %p if %on strides [%s, %c1] from [%c0, %c0] to [%s, %s] pad %pad : !tile
  scf.for %i = %c0 to %s step %c1 : i64 {
    %b = tile.read %p if %on strides [%c1, %s] from [%c0, %c0] to [%s, %i] pad %pad : !tile
    %product = td.dot %a, %b, %zero : !tile, !tile -> !tile
    %sums = td.reduce %product axis 1 : !tile -> tensor<64xf32> {
    ^bb0(%x: f32, %y: f32):
      %sum = arith.addf %x, %y : f32
      td.yield %sum : f32
    }
  }
  return
}

// CHECK-LABEL: @row_major_matmul_stays
// CHECK-NOT: cpu.lanes
func.func @row_major_matmul_stays(%p: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) -> !tile {
  %c1 = arith.constant 1 : i64
  %a = tile.read %p if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : !tile
  %product = td.dot %a, %a, %a : !tile, !tile -> !tile
  return %product : !tile
}

// CHECK-LABEL: @a_mask_follows_its_user
// CHECK: arith.cmpi {{.*}} {cpu.lanes = array<i32: 0>}
func.func @a_mask_follows_its_user(%p: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) -> !tile {
  %c1 = arith.constant 1 : i64
  %x = tile.read %p if %on strides [%c1, %s] from [%s, %s] to [%s, %s] pad %pad : !tile
  %index = td.splat %s : tensor<64x64xi64>
  %mask = arith.cmpi slt, %index, %index : tensor<64x64xi64>
  %masked = arith.select %mask, %x, %x : tensor<64x64xi1>, !tile
  return %masked : !tile
}
