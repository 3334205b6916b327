// Every op of the middle layer survives printing and parsing, and is verified.
// RUN: td-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @accesses
func.func @accesses(%p: !td.ptr<f32>, %on: i1, %pad: f32, %s: i64, %lo: i64, %hi: i64) {
  // CHECK: tile.read %arg0 if %arg1 strides [%arg3, %arg3] from [%arg4, %arg4] to [%arg5, %arg5] pad %arg2 : tensor<4x8xf32>
  %block = tile.read %p if %on strides [%s, %s] from [%lo, %lo] to [%hi, %hi] pad %pad : tensor<4x8xf32>
  // CHECK: tile.write %arg0, %0 if %arg1 strides [%arg3, %arg3] from [%arg4, %arg4] to [%arg5, %arg5] {combine = "max"} : tensor<4x8xf32>
  tile.write %p, %block if %on strides [%s, %s] from [%lo, %lo] to [%hi, %hi] {combine = "max"} : tensor<4x8xf32>
  return
}

// -----

// CHECK-LABEL: @cpu
func.func @cpu(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>, %m: tensor<2x3xi1>) {
  // CHECK: tile.copy %arg0 : tensor<2x3xf32>
  %copy = tile.copy %a : tensor<2x3xf32>
  // CHECK: tile.masked_dot %arg0, %arg1, %arg2, %arg3 masks "lhs"
  %product = tile.masked_dot %a, %b, %c, %m masks "lhs" : tensor<2x3xf32>, tensor<3x4xf32>, tensor<2x3xi1> -> tensor<2x4xf32>
  return
}

// -----

func.func @window_of_another_rank(%p: !td.ptr<f32>, %on: i1, %pad: f32, %s: i64) {
  // expected-error @below {{needs a stride and two bounds for each of 2 axes}}
  %block = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : tensor<4x8xf32>
  return
}

// -----

func.func @bitwise_floats(%p: !td.ptr<f32>, %on: i1, %v: tensor<4xf32>, %s: i64) {
  // expected-error @below {{'xor' needs integers}}
  tile.write %p, %v if %on strides [%s] from [%s] to [%s] {combine = "xor"} : tensor<4xf32>
  return
}

// -----

func.func @mask_of_another_shape(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>, %m: tensor<2x3xi1>) {
  // expected-error @below {{mask must have the shape of the result}}
  %product = tile.masked_dot %a, %b, %c, %m masks "result" : tensor<2x3xf32>, tensor<3x4xf32>, tensor<2x3xi1> -> tensor<2x4xf32>
  return
}
