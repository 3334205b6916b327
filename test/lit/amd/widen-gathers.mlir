// RUN: td-opt %s --td-amd-widen-gathers | FileCheck %s
// RUN: td-opt %s --td-amd-widen-gathers --set wide-offsets=1 | FileCheck %s --check-prefix=WIDE
// RUN: td-opt %s --td-amd-widen-gathers --td-amd-assign-layouts | FileCheck %s --check-prefix=LAYOUT
// WIDE-NOT: tile.runs
!p = tensor<64x64x!td.ptr<f16>>
!i = tensor<64x64xi64>
!flat = tensor<2048x!td.ptr<f16>>

// Each thread gets 8 neighbours along the first axis.
// CHECK-LABEL: @columns_from_a_table
// CHECK: %[[RUNS:.*]] = tile.runs {{.*}} axis 0 {period = 8 : i64}
// CHECK: td.gather %[[RUNS]]
// LAYOUT-LABEL: @columns_from_a_table
// LAYOUT: td.gather {{.*}}["a3 a4 a5 b0 b1 b2 b3 b4"]
func.func @columns_from_a_table(%base: !td.ptr<f16>, %table: !td.ptr<i64>) {
  %tables = td.splat %table : tensor<1x64x!td.ptr<i64>>
  %range = td.range : tensor<64xi32>
  %entry = td.reshape %range : tensor<64xi32> -> tensor<1x64xi32>
  %at = td.add_ptr %tables, %entry : tensor<1x64x!td.ptr<i64>>, tensor<1x64xi32>
  %start = td.gather %at : tensor<1x64x!td.ptr<i64>>
  %starts = td.broadcast %start : tensor<1x64xi64> -> !i
  %wide = arith.extsi %range : tensor<64xi32> to tensor<64xi64>
  %dim = td.reshape %wide : tensor<64xi64> -> tensor<64x1xi64>
  %dims = td.broadcast %dim : tensor<64x1xi64> -> !i
  %offsets = arith.addi %starts, %dims : !i
  %bases = td.splat %base : !p
  %p = td.add_ptr %bases, %offsets : !p, !i
  %x = td.gather %p : !p
  return
}

// Runs of 100 begin at multiples of 4.
// CHECK-LABEL: @a_constant_divisor_limits_the_width
// CHECK: %[[LENGTHS:.*]] = arith.select
// CHECK: %[[RUNS:.*]] = tile.runs {{.*}} lengths %[[LENGTHS]] axis 0 {period = 4 : i64}
// CHECK: td.scatter %[[RUNS]]
func.func @a_constant_divisor_limits_the_width(%base: !td.ptr<f16>, %x: f16) {
  %i = td.range : tensor<2048xi32>
  %n = arith.constant dense<100> : tensor<2048xi32>
  %column = arith.remsi %i, %n : tensor<2048xi32>
  %bases = td.splat %base : !flat
  %p = td.add_ptr %bases, %column : !flat, tensor<2048xi32>
  %xs = td.splat %x : tensor<2048xf16>
  td.scatter %p, %xs : !flat
  return
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: tile.runs
// CHECK-NOT: arith.cmpi
// CHECK: return
func.func @left_alone(%base: !td.ptr<f16>, %stride: i32) {
  %i = td.range : tensor<2048xi32>
  %bases = td.splat %base : !flat
  %strides = td.splat %stride : tensor<2048xi32>
  %apart = arith.muli %i, %strides : tensor<2048xi32>
  %strided = td.add_ptr %bases, %apart : !flat, tensor<2048xi32>
  %0 = td.gather %strided : !flat
  %p = td.add_ptr %bases, %i : !flat, tensor<2048xi32>
  %1 = td.gather %p {volatile} : !flat
  // The fallback of a guard that fails only if offsets wrap around.
  %2 = td.gather %p {td.guarded} : !flat
  return
}

// With neighbours of a row in each thread, the sums down the columns would cross more threads.
// LAYOUT-LABEL: @reduced_along_another_axis
// LAYOUT: td.gather {{.*}}["b0 b1 b2 b3 b4 b5 a0 a1"]
func.func @reduced_along_another_axis(%base: !td.ptr<f16>) {
  %range = td.range : tensor<64xi32>
  %column = td.reshape %range : tensor<64xi32> -> tensor<1x64xi32>
  %columns = td.broadcast %column : tensor<1x64xi32> -> tensor<64x64xi32>
  %bases = td.splat %base : !p
  %p = td.add_ptr %bases, %columns : !p, tensor<64x64xi32>
  %x = td.gather %p : !p
  %sums = td.reduce %x axis 0 : tensor<64x64xf16> -> tensor<64xf16> {
  ^bb0(%a: f16, %b: f16):
    %c = arith.addf %a, %b : f16
    td.yield %c : f16
  }
  return
}

// A bound that is a multiple of the width cuts no vector, unless it is itself allowed.
// CHECK-LABEL: @level_masks
// CHECK: td.gather {{.*}} {amd.level_mask}
// CHECK-NOT: amd.level_mask
// CHECK: return
func.func @level_masks(%base: !td.ptr<f16>, %n: i32 {td.divisibility = 16 : i32}, %any: i32) {
  %range = td.range : tensor<2048xi32>
  %bases = td.splat %base : !flat
  %p = td.add_ptr %bases, %range : !flat, tensor<2048xi32>
  %multiple = td.splat %n : tensor<2048xi32>
  %other = td.splat %any : tensor<2048xi32>
  %below = arith.cmpi slt, %range, %multiple : tensor<2048xi32>
  %0 = td.gather %p, %below : !flat
  %up_to = arith.cmpi sle, %range, %multiple : tensor<2048xi32>
  %1 = td.gather %p, %up_to : !flat
  %ragged = arith.cmpi slt, %range, %other : tensor<2048xi32>
  %2 = td.gather %p, %ragged : !flat
  %shifted = arith.addi %range, %other : tensor<2048xi32>
  %unaligned = arith.cmpi slt, %shifted, %multiple : tensor<2048xi32>
  %3 = td.gather %p, %unaligned : !flat
  return
}
