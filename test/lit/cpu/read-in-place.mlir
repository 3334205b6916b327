// RUN: td-opt %s --td-cpu-bufferize --td-cpu-read-in-place | FileCheck %s
!row = tensor<64xf32>

// CHECK-LABEL: @sum_reads_in_place
// CHECK: %[[READ:.*]] = tile.read
// CHECK: %[[VIEW:.*]] = cpu.view %[[READ]] lanes 0
// CHECK: td.reduce %[[VIEW]]
func.func @sum_reads_in_place(%p: !td.ptr<f32>, %pad: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = tile.read %p if %true strides [%c1] from [%c0] to [%c64] pad %pad : !row
  %total = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return
}

// The two parameters may be one tensor, and there is no telling where the scatter writes.
// CHECK-LABEL: @overwritten_block_stays_a_copy
// CHECK-NOT: cpu.view
// CHECK: cpu.copy
// CHECK-NOT: cpu.view
func.func @overwritten_block_stays_a_copy(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %pad: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = tile.read %p if %true strides [%c1] from [%c0] to [%c64] pad %pad : !row
  %qs = td.splat %q : tensor<64x!td.ptr<f32>>
  td.scatter %qs, %x : tensor<64x!td.ptr<f32>>
  %total = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @a_test_rules_out_overlap
// CHECK: %[[EDGE:.*]] = cpu.buffer
// CHECK: td.ptr_cast %arg1
// CHECK: td.ptr_cast %arg0
// CHECK: arith.cmpi ule
// CHECK: cpu.copy %[[READ:.*]] into %[[EDGE]] unless %[[FITS:[^ ]*]]
// CHECK: %[[VIEW:.*]] = cpu.view %[[READ]] if %[[FITS]] else %[[EDGE]]
// CHECK: tile.write %arg1, %[[VIEW]] {{.*}}cpu.segments
func.func @a_test_rules_out_overlap(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %n: i64, %pad: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = tile.read %p if %true strides [%c1] from [%c0] to [%n] pad %pad : tensor<1024xf32>
  tile.write %q, %x if %true strides [%c1] from [%c0] to [%n] : tensor<1024xf32>
  return
}
