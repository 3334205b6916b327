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

// The two sums differ by up to 511, which a double does not show beside 2^62.
// CHECK-LABEL: @huge_numbers_hide_their_range
// CHECK: %[[X:.*]] = arith.extf
// CHECK: return %[[X]]
func.func @huge_numbers_hide_their_range(%word: i64) -> f32 {
  %low = arith.constant 511 : i64
  %huge = arith.constant 4611686018427387904 : i64
  %digit = arith.andi %word, %low : i64
  %raised = arith.addi %digit, %huge : i64
  %lowered = arith.subi %raised, %huge : i64
  %half = arith.sitofp %lowered : i64 to bf16
  %x = arith.extf %half : bf16 to f32
  return %x : f32
}
