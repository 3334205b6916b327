// RUN: td-opt %s --td-cpu-bufferize --td-cpu-plan-dots --set cpu=avx2 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: td-opt %s --td-cpu-bufferize --td-cpu-plan-dots --set cpu=avx512bf16 | FileCheck %s --check-prefixes=CHECK,AVX512
!tile = tensor<96x96xf32>

// Twelve accumulators, three vectors and a broadcast would need all of AVX2's sixteen registers.
// CHECK-LABEL: @block_fits_the_registers
// AVX2: cpu.dot {{.*}} by "mul_add" block 6 x 2 x 8 unroll 4
// AVX512: cpu.dot {{.*}} by "mul_add" block {{[0-9]+}} x {{[0-9]+}} x 16 unroll 4
func.func @block_fits_the_registers() {
  %x = arith.constant dense<1.0> : !tile
  %d = td.dot %x, %x, %x : !tile, !tile -> !tile
  return
}

// CHECK-LABEL: @masked_result
// CHECK: %[[FROM:.*]], %[[TO:.*]] = cpu.true_range %{{.*}} axis 0
// CHECK: cpu.dot {{.*}} rows [%[[FROM]], %[[TO]]]
func.func @masked_result(%on: i1) {
  %x = arith.constant dense<1.0> : !tile
  %mask = td.splat %on : tensor<96x96xi1>
  %d = tile.masked_dot %x, %x, %x, %mask masks "result" : !tile, !tile, tensor<96x96xi1> -> !tile
  return
}

// CHECK-LABEL: @masked_terms
// CHECK: %{{.*}}, %[[TO:.*]] = cpu.true_range %{{.*}} axis 1
// CHECK: cpu.dot {{.*}} terms [%{{.*}}, %[[TO]]]
func.func @masked_terms(%on: i1) {
  %x = arith.constant dense<1.0> : !tile
  %mask = td.splat %on : tensor<96x96xi1>
  %d = tile.masked_dot %x, %x, %x, %mask masks "lhs" : !tile, !tile, tensor<96x96xi1> -> !tile
  return
}

// CHECK-LABEL: @other_ops_are_left_alone
// CHECK-NOT: cpu.dot
// CHECK: arith.mulf
func.func @other_ops_are_left_alone() {
  %x = arith.constant dense<1.0> : !tile
  %d = arith.mulf %x, %x : !tile
  return
}

// CHECK-LABEL: @streamed_terms_side_by_side
// AVX2: cpu.dot {{.*}} block 1 x 4 x 8 along_terms unroll 8
// AVX512: cpu.dot {{.*}} block 1 x 4 x 16 along_terms unroll 16
func.func @streamed_terms_side_by_side() {
  %w = arith.constant dense<1.0> : !tile
  %x = arith.constant dense<1.0> : tensor<1x96xf32>
  %d = td.dot %x, %w, %x {cpu.across = true, cpu.streams = 1}
    : tensor<1x96xf32>, !tile -> tensor<1x96xf32>
  return
}
