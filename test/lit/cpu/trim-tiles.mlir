// RUN: td-opt %s --set cpu=avx512 --td-cpu-trim-tiles | FileCheck %s
!wide = tensor<32x128xf32>
!square = tensor<32x32xf32>

// The bound is rounded up to whole vectors.
// CHECK-LABEL: @terms_that_are_zero
// CHECK: tile.read {{.*}} : tensor<32x80xf32>
// CHECK: td.transpose {{.*}} -> tensor<80x32xf32>
// CHECK: td.dot {{.*}} : tensor<32x80xf32>, tensor<80x32xf32> -> tensor<32x32xf32>
func.func @terms_that_are_zero(%p: !td.ptr<f32>, %s: i64, %on: i1, %acc: !square) -> !square {
  %c72 = arith.constant 72 : i64
  %zero = arith.constant 0.0 : f32
  %q = tile.read %p if %on strides [%s, %s] from [%s, %s] to [%s, %c72] pad %zero : !wide
  %k = td.transpose %q order [1, 0] : !wide -> tensor<128x32xf32>
  %scores = td.dot %q, %k, %acc : !wide, tensor<128x32xf32> -> !square
  return %scores : !square
}

// CHECK-LABEL: @columns_that_are_never_written
// CHECK: %[[NONE:.*]] = arith.constant dense<0.0{{.*}}> : tensor<32x80xf32>
// CHECK: scf.for {{.*}} = %[[NONE]]) -> (tensor<32x80xf32>)
// CHECK: tile.write {{.*}} : tensor<32x80xf32>
func.func @columns_that_are_never_written(%p: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32,
                                          %weights: !square) {
  %c80 = arith.constant 80 : i64
  %none = arith.constant dense<0.0> : !wide
  %sum = scf.for %i = %s to %c80 step %s iter_args(%acc = %none) -> !wide : i64 {
    %v = tile.read %p if %on strides [%i, %s] from [%s, %s] to [%s, %c80] pad %pad : !wide
    %next = td.dot %weights, %v, %acc : !square, !wide -> !wide
    scf.yield %next : !wide
  }
  tile.write %p, %sum if %on strides [%s, %s] from [%s, %s] to [%s, %c80] : !wide
  return
}

// CHECK-LABEL: @other_padding_counts
// CHECK-NOT: x80x
func.func @other_padding_counts(%p: !td.ptr<f32>, %s: i64, %on: i1, %acc: !square) -> !square {
  %c80 = arith.constant 80 : i64
  %one = arith.constant 1.0 : f32
  %q = tile.read %p if %on strides [%s, %s] from [%s, %s] to [%s, %c80] pad %one : !wide
  %k = td.transpose %q order [1, 0] : !wide -> tensor<128x32xf32>
  %scores = td.dot %q, %k, %acc : !wide, tensor<128x32xf32> -> !square
  return %scores : !square
}

// CHECK-LABEL: @padding_that_is_written
// CHECK-NOT: x80x
func.func @padding_that_is_written(%p: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) {
  %c80 = arith.constant 80 : i64
  %x = tile.read %p if %on strides [%s, %s] from [%s, %s] to [%s, %c80] pad %pad : !wide
  tile.write %p, %x if %on strides [%s, %s] from [%s, %s] to [%s, %s] : !wide
  return
}
