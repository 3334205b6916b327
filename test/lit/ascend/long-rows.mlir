// RUN: td-opt %s --td-ascend-split-rows | FileCheck %s
// RUN: td-opt %s --td-ascend-split-rows --td-ascend-vectorize --td-ascend-bufferize \
// RUN:   --td-ascend-coalesce --td-ascend-loop-strips | FileCheck %s --check-prefix=LOOPS

// Both reductions share the first pass, and %gain is not read before the second.
// CHECK-LABEL: @two_passes
// CHECK-SAME: ascend.spill_bytes
// CHECK: tile.read {{.*}}ascend.strips
// CHECK-NOT: tile.read
// CHECK: tile.carry
// CHECK-NOT: tile.hold
// CHECK: tile.carry
// CHECK-NEXT: tile.hold
// CHECK-NEXT: tile.hold
// CHECK: tile.read {{.*}}ascend.strips
// CHECK: tile.write

// Only %x waits in the workspace.
// LOOPS-LABEL: @two_passes
// LOOPS-SAME: ascend.spill_bytes = 262144
// LOOPS: tile.order "MTE2" before "MTE3"
// LOOPS: tile.reserve ring 5
// LOOPS: "TSTORE"
// LOOPS: tile.order "MTE3" before "MTE2"
// LOOPS: tile.reserve ring 5
// LOOPS: "TLOAD"
// LOOPS-NOT: tile.reserve
!row = tensor<65536xf32>
func.func @two_passes(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  %gain = tile.read %q if %on strides [%s] from [%s] to [%s] pad %pad : !row
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : !row
  %sum = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  %peak = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.maximumf %a, %b : f32
    td.yield %c : f32
  }
  %ratio = arith.divf %sum, %peak : f32
  %ratios = td.splat %ratio : !row
  %scaled = arith.mulf %gain, %ratios : !row
  %y = arith.mulf %x, %scaled : !row
  tile.write %p, %y if %on strides [%s] from [%s] to [%s] : !row
  return
}

// CHECK-LABEL: @a_row_that_fits_stays_whole
// CHECK-NOT: ascend.s
// LOOPS-LABEL: @a_row_that_fits_stays_whole
func.func @a_row_that_fits_stays_whole(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : tensor<16384xf32>
  %sum = td.reduce %x axis 0 : tensor<16384xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  td.scatter %p, %sum : !td.ptr<f32>
  return
}
