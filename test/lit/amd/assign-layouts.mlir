// RUN: td-opt %s --split-input-file --td-amd-plan-accesses --td-amd-assign-layouts --verify-diagnostics \
// RUN:   | FileCheck %s
!q = tensor<128x64xf16>
!kv = tensor<64x64xf16>
!sums = tensor<128x64xf32>

// The left operand is loaded as the MFMA wants it, and the product between the dots stays where it
// is. Only the right operand, which every wave needs, passes through LDS.
// CHECK-LABEL: @chained_dots
// CHECK: %[[Q:.*]] = tile.read {{.*}}amd.layout = ["a0 a1 a2 a3 a4 b3 a5 a6"]
// CHECK: %[[KV:.*]] = tile.read
// CHECK: %[[K:.*]] = tile.relayout %[[KV]] {amd.layout = ["b0 b1 b2 b3 b4 a3 - -"]}
// CHECK-NEXT: %[[S:.*]] = td.dot %[[Q]], %[[K]], {{.*}} ["a0 a1 a2 a3 a4 b2 a5 a6"], amd.mfma = 32
// CHECK-NEXT: %[[P:.*]] = arith.truncf %[[S]]
// CHECK-NEXT: %[[V:.*]] = tile.relayout %[[KV]] {amd.layout = ["b0 b1 b2 b3 b4 a2 - -"]}
// CHECK-NEXT: td.dot %[[P]], %[[V]]
func.func @chained_dots(%p: !td.ptr<f16>, %on: i1, %pad: f16) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 128 : i64
  %zeros = arith.constant dense<0.0> : !sums
  %q = tile.read %p if %on strides [%n, %c1] from [%c0, %c0] to [%n, %n] pad %pad : !q
  %kv = tile.read %p if %on strides [%n, %c1] from [%c0, %c0] to [%n, %n] pad %pad : !kv
  %s = td.dot %q, %kv, %zeros : !q, !kv -> !sums
  %weights = arith.truncf %s : !sums to !q
  %o = td.dot %weights, %kv, %zeros : !q, !kv -> !sums
  return
}

// CHECK-LABEL: @a_lone_dot_splits_both_ways
// CHECK: td.dot {{.*}} ["a0 a1 a2 a3 a4 b2 a5 b5"]
func.func @a_lone_dot_splits_both_ways() {
  %ones = arith.constant dense<1.0> : !kv
  %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %0 = td.dot %ones, %ones, %zeros : !kv, !kv -> tensor<64x64xf32>
  return
}

// CHECK-LABEL: @indices_are_computed_again
// CHECK-COUNT-2: td.range
// CHECK-NOT: tile.relayout
func.func @indices_are_computed_again(%p: !td.ptr<i32>, %on: i1, %n: i64) {
  %i = td.range : tensor<64xi32>
  %row = td.reshape %i : tensor<64xi32> -> tensor<1x64xi32>
  %column = td.reshape %i : tensor<64xi32> -> tensor<64x1xi32>
  %rows = td.broadcast %row : tensor<1x64xi32> -> tensor<64x64xi32>
  %columns = td.broadcast %column : tensor<64x1xi32> -> tensor<64x64xi32>
  %sum = arith.addi %rows, %columns : tensor<64x64xi32>
  tile.write %p, %sum if %on strides [%n, %n] from [%n, %n] to [%n, %n] : tensor<64x64xi32>
  return
}

// CHECK-LABEL: @a_transposing_copy_is_coalesced_on_both_sides
// CHECK: tile.read {{.*}}amd.layout = ["b3 b4 b5 a0 a1 a2 a3 a4"]
// CHECK: tile.relayout
// CHECK-SAME: ["a3 a4 a5 b0 b1 b2 b3 b4"]
func.func @a_transposing_copy_is_coalesced_on_both_sides(%p: !td.ptr<f16>, %on: i1, %pad: f16) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 64 : i64
  %x = tile.read %p if %on strides [%n, %c1] from [%c0, %c0] to [%n, %n] pad %pad : !kv
  tile.write %p, %x if %on strides [%c1, %n] from [%c0, %c0] to [%n, %n] : !kv
  return
}

// -----

func.func @too_large(%p: !td.ptr<f32>, %on: i1, %n: i64, %pad: f32) {
  // expected-error @below {{needs 4096 bytes of registers in each thread, but 2048 are available}}
  %x = tile.read %p if %on strides [%n] from [%n] to [%n] pad %pad : tensor<262144xf32>
  return
}
