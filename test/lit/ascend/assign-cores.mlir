// RUN: td-opt %s --td-ascend-split-dots --td-ascend-assign-cores | FileCheck %s
!t = tensor<16x16xf32>

// CHECK-LABEL: @matmul_needs_no_vector_core
// CHECK-NOT: tile.transfer
// CHECK-COUNT-2: tile.read {{.*}} {ascend.cube}
// CHECK-NEXT: td.transpose {{.*}} {ascend.cube}
// CHECK-NEXT: td.dot {{.*}} {ascend.cube}
// CHECK-NEXT: tile.write {{.*}} {ascend.cube}
func.func @matmul_needs_no_vector_core(%a: !td.ptr<f32>, %c: !td.ptr<f32>, %on: i1, %s: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : !t
  %x = tile.read %a if %on strides [%s, %c1] from [%s, %c0] to [%s, %s] pad %pad : !t
  %y = td.transpose %x order [1, 0] : !t -> !t
  %z = td.dot %x, %y, %zero : !t, !t -> !t
  tile.write %c, %z if %on strides [%s, %c1] from [%c0, %c0] to [%s, %s] : !t
  return
}

// The first operand may begin inside a fractal. The second is also written, as is the result.
// CHECK-LABEL: @what_the_cube_cannot_reach
// CHECK-NOT: tile.read {{.*}}ascend.cube
// CHECK-COUNT-2: tile.transfer {{.*}} to "cube"
// CHECK: tile.transfer {{.*}} to "vector"
// CHECK-NOT: ascend.cube
func.func @what_the_cube_cannot_reach(%a: !td.ptr<f32>, %c: !td.ptr<f32>, %on: i1, %s: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant dense<0.0> : !t
  %x = tile.read %a if %on strides [%s, %c1] from [%c0, %s] to [%s, %s] pad %pad : !t
  %y = tile.read %c if %on strides [%s, %c1] from [%c0, %c0] to [%s, %s] pad %pad : !t
  %z = td.dot %x, %y, %zero : !t, !t -> !t
  tile.write %c, %z if %on strides [%s, %c1] from [%c0, %c0] to [%s, %s] : !t
  return
}

// CHECK-LABEL: @invariant_operand_stays_in_l1
// CHECK: %[[KEPT:.*]] = tile.transfer %arg1 to "cube" {ascend.resident}
// CHECK: scf.for
// CHECK-NEXT: td.dot %[[KEPT]], %[[KEPT]]
func.func @invariant_operand_stays_in_l1(%p: tensor<16x16x!td.ptr<f32>>, %x: !t, %n: i32) {
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> !t : i32 {
    %next = td.dot %x, %x, %acc : !t, !t -> !t
    scf.yield %next : !t
  }
  td.scatter %p, %sum : tensor<16x16x!td.ptr<f32>>
  return
}
