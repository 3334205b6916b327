// RUN: td-opt %s --td-cpu-skip-roundings | FileCheck %s

// CHECK-LABEL: @four_bits_fit_bf16
// CHECK: %[[DIGIT:.*]] = arith.andi
// CHECK: %[[X:.*]] = arith.sitofp %[[DIGIT]] : tensor<16xi32> to tensor<16xf32>
// CHECK: return %[[X]]
func.func @four_bits_fit_bf16(%word: tensor<16xi32>) -> tensor<16xf32> {
  %low = arith.constant dense<15> : tensor<16xi32>
  %digit = arith.andi %word, %low : tensor<16xi32>
  %half = arith.sitofp %digit : tensor<16xi32> to tensor<16xbf16>
  %x = arith.extf %half : tensor<16xbf16> to tensor<16xf32>
  return %x : tensor<16xf32>
}

// CHECK-LABEL: @nine_bits_are_rounded_by_bf16
// CHECK: %[[X:.*]] = arith.extf
// CHECK: return %[[X]]
func.func @nine_bits_are_rounded_by_bf16(%word: tensor<16xi32>) -> tensor<16xf32> {
  %low = arith.constant dense<511> : tensor<16xi32>
  %digit = arith.andi %word, %low : tensor<16xi32>
  %half = arith.sitofp %digit : tensor<16xi32> to tensor<16xbf16>
  %x = arith.extf %half : tensor<16xbf16> to tensor<16xf32>
  return %x : tensor<16xf32>
}
