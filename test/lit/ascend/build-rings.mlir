// RUN: td-opt %s --td-ascend-split-dots --td-ascend-assign-cores --td-ascend-rematerialize --td-ascend-cut-stages --td-ascend-build-rings --td-ascend-separate-cores | FileCheck %s
!t = tensor<16x16xf32>

// CHECK-LABEL: func.func @slice_of_a_product(
// CHECK: %[[SLOT:.*]] = tile.receive ring 0
// CHECK: %[[AT:.*]] = td.add_ptr %[[SLOT]], %c8_i64
// CHECK: %[[PART:.*]] = tile.read %[[AT]] {{.*}} strides [%c16_i64{{.*}} : tensor<16x8xf32>
// CHECK-NOT: td.slice
// CHECK: td.scatter %{{.*}}, %[[PART]]
// CHECK: tile.free ring 0
func.func @slice_of_a_product(%p: tensor<16x8x!td.ptr<f32>>, %x: !t) {
  %zero = arith.constant dense<0.0> : !t
  %y = td.dot %x, %x, %zero : !t, !t -> !t
  %part = td.slice %y at [0, 8] : !t -> tensor<16x8xf32>
  td.scatter %p, %part : tensor<16x8x!td.ptr<f32>>
  return
}
