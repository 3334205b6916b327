// RUN: td-opt %s --td-cpu-bound-stores | FileCheck %s
!tile = tensor<64x32xf32>
!pointers = tensor<64x32x!td.ptr<f32>>

// The end is known before the work that it may save.
// CHECK-LABEL: @rows_end_after_the_last_true_one
// CHECK: %[[LAST:.*]] = td.reduce
// CHECK: %[[END:.*]] = arith.extsi %[[LAST]]
// CHECK: %[[E:.*]] = math.exp
// CHECK: %[[LIVE:.*]] = tile.live %[[E]] to %[[END]] axis 0
// CHECK: td.scatter %arg0, %[[LIVE]]
func.func @rows_end_after_the_last_true_one(%p: !pointers, %x: !tile, %real: tensor<64x1xi1>) {
  %e = math.exp %x : !tile
  %mask = td.broadcast %real : tensor<64x1xi1> -> tensor<64x32xi1>
  td.scatter %p, %e, %mask : !pointers
  return
}

// CHECK-LABEL: @a_mask_for_each_element
// CHECK-NOT: tile.live
func.func @a_mask_for_each_element(%p: !pointers, %x: !tile, %mask: tensor<64x32xi1>) {
  td.scatter %p, %x, %mask : !pointers
  return
}
