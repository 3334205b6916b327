// RUN: td-opt %s --td-cpu-widen-factors --set cpu=avx2 | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: td-opt %s --td-cpu-widen-factors --set cpu=avx512bf16 | FileCheck %s --check-prefixes=CHECK,PAIRS
// RUN: td-opt %s --td-cpu-widen-factors --set cpu=avx512bf16 --set panel=2 | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: td-opt %s --td-cpu-widen-factors --set cpu=avx512bf16 --set bf16-dot=0 | FileCheck %s --check-prefixes=CHECK,PLAIN

// CHECK-LABEL: @bf16_dot
// PLAIN: td.dot {{.*}} : tensor<4x4xf32>, tensor<4x4xf32>
// PAIRS: td.dot {{.*}} : tensor<4x4xbf16>, tensor<4x4xbf16>
func.func @bf16_dot(%a: tensor<4x4xbf16>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %d = td.dot %a, %a, %c : tensor<4x4xbf16>, tensor<4x4xbf16> -> tensor<4x4xf32>
  return %d : tensor<4x4xf32>
}

// CHECK-LABEL: @f32_is_left_alone
// CHECK-NEXT: td.dot %arg0, %arg0, %arg0
func.func @f32_is_left_alone(%c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %d = td.dot %c, %c, %c : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return %d : tensor<4x4xf32>
}
