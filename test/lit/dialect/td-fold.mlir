// RUN: td-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants_stay_constants
func.func @constants_stay_constants() -> (tensor<4x2xf32>, f32) {
  // CHECK-DAG: arith.constant dense<2.000000e+00> : tensor<4x2xf32>
  // CHECK-DAG: arith.constant 2.000000e+00 : f32
  // CHECK-NOT: td.
  %two = arith.constant 2.0 : f32
  %0 = td.splat %two : tensor<2xf32>
  %1 = td.reshape %0 : tensor<2xf32> -> tensor<2x1xf32>
  %2 = td.broadcast %1 : tensor<2x1xf32> -> tensor<2x4xf32>
  %3 = td.transpose %2 order [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %4 = td.slice %3 at [1, 1] : tensor<4x2xf32> -> tensor<1x1xf32>
  %5 = td.item %4 : tensor<1x1xf32>
  return %3, %5 : tensor<4x2xf32>, f32
}

// CHECK-LABEL: @splats_stay_splats
func.func @splats_stay_splats(%x: f32) -> tensor<2x4xf32> {
  // CHECK-NEXT: %[[ALL:.*]] = td.splat %arg0 : tensor<2x4xf32>
  // CHECK-NEXT: return %[[ALL]]
  %0 = td.splat %x : tensor<2xf32>
  %1 = td.reshape %0 : tensor<2xf32> -> tensor<2x1xf32>
  %2 = td.broadcast %1 : tensor<2x1xf32> -> tensor<2x4xf32>
  return %2 : tensor<2x4xf32>
}

// CHECK-LABEL: @reshapes_cancel
func.func @reshapes_cancel(%x: tensor<6xf32>) -> tensor<6xf32> {
  // CHECK-NEXT: return %arg0
  %0 = td.reshape %x : tensor<6xf32> -> tensor<2x3xf32>
  %1 = td.reshape %0 : tensor<2x3xf32> -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @transposes_compose
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  // CHECK-NEXT: td.transpose %arg0 order [2, 1, 0]
  // CHECK-NEXT: return
  %0 = td.transpose %x order [1, 2, 0] : tensor<2x3x4xf32> -> tensor<3x4x2xf32>
  %1 = td.transpose %0 order [1, 0, 2] : tensor<3x4x2xf32> -> tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}

// CHECK-LABEL: @square_transpose_is_left_alone
func.func @square_transpose_is_left_alone(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // CHECK-NEXT: td.transpose %arg0 order [1, 0]
  %0 = td.transpose %x order [1, 0] : tensor<2x2xf32> -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @only_zero_offsets_vanish
func.func @only_zero_offsets_vanish(%p: !td.ptr<f32>) -> !td.ptr<f32> {
  // CHECK: %[[NEXT:.*]] = td.add_ptr %arg0, %c1_i32
  // CHECK-NEXT: return %[[NEXT]]
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %0 = td.add_ptr %p, %c0 : !td.ptr<f32>, i32
  %1 = td.add_ptr %0, %c1 : !td.ptr<f32>, i32
  return %1 : !td.ptr<f32>
}
