// RUN: td-opt %s --td-ascend-split-dots --td-ascend-assign-cores --td-ascend-rematerialize --td-ascend-cut-stages --td-ascend-build-rings --td-ascend-separate-cores | FileCheck %s
!t = tensor<16x16xf32>

// CHECK-LABEL: func.func @condition_from_a_tensor(
// CHECK: %[[GO:.*]] = td.item
// CHECK-NEXT: %[[BOX:.*]] = tile.reserve ring 4
// CHECK-NEXT: td.scatter %[[BOX]], %[[GO]]
// CHECK-NEXT: td.barrier
// CHECK-LABEL: func.func @condition_from_a_tensor.cube(
// CHECK-NEXT: %[[BOX:.*]] = tile.reserve ring 4
// CHECK-NEXT: td.barrier
// CHECK-NEXT: %[[GO:.*]] = td.gather %[[BOX]] {volatile}
// CHECK-NEXT: td.barrier
// CHECK-NEXT: scf.if %[[GO]]
func.func @condition_from_a_tensor(%p: tensor<16x16x!td.ptr<f32>>, %x: !t, %flags: tensor<1xi1>) {
  %go = td.item %flags : tensor<1xi1>
  scf.if %go {
    %y = td.dot %x, %x, %x : !t, !t -> !t
    td.scatter %p, %y : tensor<16x16x!td.ptr<f32>>
  }
  return
}

// CHECK-LABEL: func.func @no_dots(
// CHECK-NOT: func.func
func.func @no_dots(%p: !td.ptr<f32>, %x: f32) {
  td.scatter %p, %x : !td.ptr<f32>
  return
}
