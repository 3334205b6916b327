// RUN: td-opt %s --td-fold-views | FileCheck %s

// The head's bounds survive as the flag, and the transpose swaps the other two axes.
// CHECK-LABEL: @keys_of_one_head_transposed
// CHECK-SAME: %[[A:[^:]*]]: i64, %[[B:[^:]*]]: i64, %[[C:[^:]*]]: i64
// CHECK: %[[FROM:.*]] = arith.cmpi sle, %[[B]]
// CHECK: %[[TO:.*]] = arith.cmpi sgt, %[[B]]
// CHECK: %[[FLAG:.*]] = arith.andi %{{.*}}, %[[TO]]
// CHECK: %[[READ:.*]] = tile.read %arg0 if %[[FLAG]] strides [%[[C]], %[[A]]] from [%[[C]], %[[A]]] to [%[[C]], %[[A]]] {{.*}} : tensor<8x4xf32>
// CHECK-NEXT: return %[[READ]]
func.func @keys_of_one_head_transposed(%p: !td.ptr<f32>, %on: i1, %pad: f32, %a: i64, %b: i64, %c: i64) -> tensor<8x4xf32> {
  %0 = tile.read %p if %on strides [%a, %b, %c] from [%a, %b, %c] to [%a, %b, %c] pad %pad : tensor<4x1x8xf32>
  %1 = td.reshape %0 : tensor<4x1x8xf32> -> tensor<4x8xf32>
  %2 = td.transpose %1 order [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  return %2 : tensor<8x4xf32>
}

// CHECK-LABEL: @write_takes_the_inverse_order
// CHECK-SAME: %[[A:[^:]*]]: i64, %[[B:[^:]*]]: i64, %[[C:[^:]*]]: i64
// CHECK: tile.write %arg0, %arg2 if %arg1 strides [%[[C]], %[[A]], %[[B]]]
func.func @write_takes_the_inverse_order(%p: !td.ptr<f32>, %on: i1, %v: tensor<2x3x4xf32>, %a: i64, %b: i64, %c: i64) {
  %0 = td.transpose %v order [1, 2, 0] : tensor<2x3x4xf32> -> tensor<3x4x2xf32>
  tile.write %p, %0 if %on strides [%a, %b, %c] from [%a, %b, %c] to [%a, %b, %c] : tensor<3x4x2xf32>
  return
}

// CHECK-LABEL: @view_enters_a_guard
// CHECK: scf.if %{{.*}} -> (tensor<8x4xf32>)
// CHECK-NEXT: tile.read {{.*}} : tensor<8x4xf32>
// CHECK: else
// CHECK-NEXT: td.gather
// CHECK-NEXT: td.transpose
func.func @view_enters_a_guard(%p: !td.ptr<f32>, %on: i1, %pad: f32, %a: i64, %ps: tensor<4x8x!td.ptr<f32>>) -> tensor<8x4xf32> {
  %0 = scf.if %on -> tensor<4x8xf32> {
    %fast = tile.read %p if %on strides [%a, %a] from [%a, %a] to [%a, %a] pad %pad : tensor<4x8xf32>
    scf.yield %fast : tensor<4x8xf32>
  } else {
    %slow = td.gather %ps {td.guarded} : tensor<4x8x!td.ptr<f32>>
    scf.yield %slow : tensor<4x8xf32>
  } {td.guarded}
  %1 = td.transpose %0 order [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: @shared_reads_and_merged_axes_are_left_alone
// CHECK-NEXT: tile.read {{.*}} : tensor<4x8xf32>
// CHECK-NEXT: td.transpose
// CHECK-NEXT: tile.read {{.*}} : tensor<4x8xf32>
// CHECK-NEXT: td.reshape
func.func @shared_reads_and_merged_axes_are_left_alone(%p: !td.ptr<f32>, %on: i1, %pad: f32, %a: i64) -> (tensor<4x8xf32>, tensor<8x4xf32>, tensor<32xf32>) {
  %0 = tile.read %p if %on strides [%a, %a] from [%a, %a] to [%a, %a] pad %pad : tensor<4x8xf32>
  %1 = td.transpose %0 order [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %2 = tile.read %p if %on strides [%a, %a] from [%a, %a] to [%a, %a] pad %pad : tensor<4x8xf32>
  %3 = td.reshape %2 : tensor<4x8xf32> -> tensor<32xf32>
  return %0, %1, %3 : tensor<4x8xf32>, tensor<8x4xf32>, tensor<32xf32>
}
