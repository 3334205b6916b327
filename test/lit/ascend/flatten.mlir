// RUN: td-opt %s --td-ascend-flatten | FileCheck %s
!out = tensor<256x!td.ptr<f32>>

// CHECK-LABEL: @pairs_are_looked_up
// CHECK-NOT: 256x2x
// CHECK: %[[SQUARES:.*]] = arith.mulf {{.*}} : tensor<512xf32>
// CHECK: %[[EVEN:.*]] = arith.muli
// CHECK: %[[ODD:.*]] = arith.addi %[[EVEN]]
// CHECK: td.take %[[SQUARES]][%[[ODD]]] {{.*}}ascend.strips
// CHECK-NOT: td.slice
func.func @pairs_are_looked_up(%p: !out, %x: tensor<512xf32>) {
  %pairs = td.reshape %x : tensor<512xf32> -> tensor<256x2xf32>
  %squares = arith.mulf %pairs, %pairs : tensor<256x2xf32>
  %odd = td.slice %squares at [0, 1] {ascend.strips = array<i32: 1, 2>} : tensor<256x2xf32> -> tensor<256x1xf32>
  %y = td.reshape %odd : tensor<256x1xf32> -> tensor<256xf32>
  td.scatter %p, %y : !out
  return
}

// CHECK-LABEL: @a_tile_that_arrives_with_gaps_stays
// CHECK-NEXT: td.slice
func.func @a_tile_that_arrives_with_gaps_stays(%p: !out, %pairs: tensor<256x2xf32>) {
  %odd = td.slice %pairs at [0, 1] : tensor<256x2xf32> -> tensor<256x1xf32>
  %y = td.reshape %odd : tensor<256x1xf32> -> tensor<256xf32>
  td.scatter %p, %y : !out
  return
}

// CHECK-LABEL: @an_address_stays
// CHECK-NOT: td.take
func.func @an_address_stays(%p: !out, %x: tensor<128x1xi32>, %y: tensor<256xf32>) {
  %twice = td.broadcast %x : tensor<128x1xi32> -> tensor<128x2xi32>
  %offsets = td.reshape %twice : tensor<128x2xi32> -> tensor<256xi32>
  %to = td.add_ptr %p, %offsets : !out, tensor<256xi32>
  td.scatter %to, %y : !out
  return
}
