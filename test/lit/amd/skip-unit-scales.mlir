// RUN: td-opt %s --td-amd-assign-layouts --td-amd-skip-unit-scales | FileCheck %s
// RUN: td-opt %s --td-amd-assign-layouts --td-amd-skip-unit-scales --td-amd-distribute \
// RUN:   | FileCheck %s --check-prefix=THREAD
!in = tensor<64x64xf16>
!sums = tensor<64x64xf32>

// CHECK: %[[FACTORS:.*]] = td.broadcast
// CHECK: arith.mulf %arg{{[0-9]+}}, %[[FACTORS]] {{.*}}amd.often_one
// CHECK: arith.mulf
// CHECK-NOT: amd.often_one
// THREAD: llvm.amdgcn.ballot
// THREAD: scf.if
// THREAD-COUNT-8: arith.mulf {{.*}} : vector<2xf32>
// THREAD-NEXT: vector.to_elements
// THREAD-NEXT: scf.yield
func.func @only_an_accumulator(%n: i32, %factor: f32) {
  %ones = arith.constant dense<1.0> : !in
  %zeros = arith.constant dense<0.0> : !sums
  %r:2 = scf.for %i = %n to %n step %n iter_args(%sum = %zeros, %other = %zeros) -> (!sums, !sums) : i32 {
    %column = td.splat %factor : tensor<64x1xf32>
    %factors = td.broadcast %column : tensor<64x1xf32> -> !sums
    %scaled = arith.mulf %factors, %sum : !sums
    %next = td.dot %ones, %ones, %scaled : !in, !in -> !sums
    %plain = arith.mulf %other, %factors : !sums
    scf.yield %next, %plain : !sums, !sums
  }
  return
}
