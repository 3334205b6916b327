// RUN: td-opt %s --td-fold-powers --canonicalize | FileCheck %s
!tile = tensor<4xf32>

// CHECK-LABEL: @cube
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: %[[CUBE:.*]] = arith.mulf %[[SQUARE]], %arg0
// CHECK-NEXT: return %[[CUBE]]
func.func @cube(%x: !tile) -> !tile {
  %three = arith.constant dense<3.0> : !tile
  %y = math.powf %x, %three : !tile
  return %y : !tile
}

// CHECK-LABEL: @negative_exponent
// CHECK: %[[INVERSE:.*]] = arith.divf %{{.*}}, %arg0
// CHECK-NEXT: arith.mulf %[[INVERSE]], %[[INVERSE]]
func.func @negative_exponent(%x: f64) -> f64 {
  %n = arith.constant -2.0 : f64
  %y = math.powf %x, %n : f64
  return %y : f64
}

// CHECK-LABEL: @narrow_floats_are_rounded_once
// CHECK-NEXT: arith.extf
// CHECK-COUNT-2: arith.mulf {{.*}} : f32
// CHECK-NEXT: arith.truncf
func.func @narrow_floats_are_rounded_once(%x: bf16) -> bf16 {
  %four = arith.constant 4.0 : bf16
  %y = math.powf %x, %four : bf16
  return %y : bf16
}

// CHECK-LABEL: @other_exponents_are_left_alone
// CHECK-COUNT-4: math.powf
func.func @other_exponents_are_left_alone(%x: f32, %n: f32) -> (f32, f32, f32, f32) {
  %large = arith.constant 5.0 : f32
  %low = arith.constant -3.0 : f32
  %fraction = arith.constant 1.5 : f32
  %0 = math.powf %x, %large : f32
  %1 = math.powf %x, %low : f32
  %2 = math.powf %x, %fraction : f32
  %3 = math.powf %x, %n : f32
  return %0, %1, %2, %3 : f32, f32, f32, f32
}
