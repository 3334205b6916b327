// RUN: td-opt %s --td-ascend-split-dots --td-ascend-assign-cores --td-ascend-rematerialize --td-ascend-cut-stages | FileCheck %s
!t = tensor<16x16xf32>

// The next product needs the last one, so no stage can run ahead.
// CHECK-LABEL: @recurrence_through_both_cores
// CHECK: td.dot {{.*}}ascend.stage = 1
// CHECK-NOT: ascend.lookahead
func.func @recurrence_through_both_cores(%p: tensor<16x16x!td.ptr<f32>>, %start: !t, %n: i32) {
  %zero = arith.constant dense<0.0> : !t
  %last = scf.for %i = %n to %n step %n iter_args(%x = %start) -> !t : i32 {
    %square = td.dot %x, %x, %zero : !t, !t -> !t
    %next = math.exp %square : !t
    scf.yield %next : !t
  }
  td.scatter %p, %last : tensor<16x16x!td.ptr<f32>>
  return
}

// CHECK-LABEL: @no_dots
// CHECK-NOT: ascend.stage
func.func @no_dots(%p: tensor<16x16x!td.ptr<f32>>, %x: !t) {
  %y = math.exp %x : !t
  td.scatter %p, %y : tensor<16x16x!td.ptr<f32>>
  return
}
