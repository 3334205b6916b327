// RUN: td-opt %s --td-cpu-fuse-elementwise | FileCheck %s
!row = tensor<16xf32>
!out = tensor<16x!td.ptr<f32>>
!tile = tensor<16x16xf32>

// CHECK-LABEL: @one_consumer
// CHECK: math.exp {{.*}} {cpu.fused}
// CHECK: arith.mulf {{.*}} {cpu.fused}
func.func @one_consumer(%x: !row, %out: !out) {
  %e = math.exp %x : !row
  %square = arith.mulf %e, %e : !row
  td.scatter %out, %square : !out
  return
}

// CHECK-LABEL: @two_consumers_share_only_what_is_expensive
// CHECK: arith.negf {{.*}} {cpu.fused}
// CHECK: math.exp %{{[a-z0-9]+}} :
func.func @two_consumers_share_only_what_is_expensive(%x: !row, %out: !out) {
  %cheap = arith.negf %x : !row
  %dear = math.exp %x : !row
  td.scatter %out, %cheap : !out
  td.scatter %out, %cheap : !out
  td.scatter %out, %dear : !out
  td.scatter %out, %dear : !out
  return
}

// CHECK-LABEL: @repeated_elements_are_stored
// CHECK-NOT: cpu.fused
func.func @repeated_elements_are_stored(%x: !tile, %column: tensor<16x1xf32>) -> !tile {
  %factor = arith.negf %x : !tile
  %e = math.exp %column : tensor<16x1xf32>
  %acc = td.broadcast %e : tensor<16x1xf32> -> !tile
  %product = td.dot %factor, %x, %acc : !tile, !tile -> !tile
  return %product : !tile
}

// CHECK-LABEL: @a_fallback_is_no_second_consumer
// CHECK: math.exp {{.*}} {cpu.fused}
func.func @a_fallback_is_no_second_consumer(%x: !row, %out: !out, %p: !td.ptr<f32>, %s: i64, %on: i1) {
  %e = math.exp %x : !row
  scf.if %on {
    tile.write %p, %e if %on strides [%s] from [%s] to [%s] : !row
  } else {
    td.scatter %out, %e {td.guarded} : !out
  }
  return
}
