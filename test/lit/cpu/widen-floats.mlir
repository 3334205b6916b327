// RUN: td-opt %s --td-cpu-widen-floats | FileCheck %s

// CHECK-LABEL: @arithmetic_is_rounded_back
// CHECK: %[[SUM:.*]] = arith.addf {{.*}} : tensor<8xf32>
// CHECK: %[[HALF:.*]] = arith.truncf %[[SUM]] : tensor<8xf32> to tensor<8xf16>
// CHECK: return %[[HALF]]
func.func @arithmetic_is_rounded_back(%x: tensor<8xf16>) -> tensor<8xf16> {
  %sum = arith.addf %x, %x : tensor<8xf16>
  return %sum : tensor<8xf16>
}

// CHECK-LABEL: @moves_keep_their_bits
// CHECK-NEXT: arith.select {{.*}} : tensor<8xf16>
// CHECK-NEXT: return
func.func @moves_keep_their_bits(%c: i1, %x: tensor<8xf16>, %y: tensor<8xf16>) -> tensor<8xf16> {
  %z = arith.select %c, %x, %y : tensor<8xf16>
  return %z : tensor<8xf16>
}

// CHECK-LABEL: @a_sum_is_rounded_once
// CHECK: %[[SUM:.*]] = td.reduce {{.*}} : tensor<8xf32> -> f32
// CHECK-NOT: arith.truncf
// CHECK: td.yield
// CHECK: arith.truncf %[[SUM]] : f32 to bf16
func.func @a_sum_is_rounded_once(%x: tensor<8xbf16>) -> bf16 {
  %total = td.reduce %x axis 0 : tensor<8xbf16> -> bf16 {
  ^bb0(%a: bf16, %b: bf16):
    %sum = arith.addf %a, %b : bf16
    td.yield %sum : bf16
  }
  return %total : bf16
}
