// RUN: td-opt %s --td-cpu-bufferize | FileCheck %s
!row = tensor<64xf32>

// Rows of 256 bytes would share cache sets, so they lie 320 apart.
// CHECK-LABEL: @read_is_copied_and_widened
// CHECK: %[[WIDE:.*]] = cpu.buffer bytes 2560 strides [320, 4] lanes 1 : tensor<8x64xf32>
// CHECK: %[[READ:.*]] = tile.read
// CHECK: cpu.copy %[[READ]] into %[[WIDE]] : tensor<8x64xf16> -> tensor<8x64xf32>
// CHECK-NOT: cpu.buffer
// CHECK: tile.write %{{.*}}, %[[WIDE]]
func.func @read_is_copied_and_widened(%p: !td.ptr<f16>, %q: !td.ptr<f32>, %s: i64, %on: i1, %pad: f16) {
  %c1 = arith.constant 1 : i64
  %x = tile.read %p if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : tensor<8x64xf16>
  %wide = arith.extf %x : tensor<8x64xf16> to tensor<8x64xf32>
  tile.write %q, %wide if %on strides [%s, %c1] from [%s, %s] to [%s, %s] : tensor<8x64xf32>
  return
}

// CHECK-LABEL: @carried_tile_is_updated_in_place
// CHECK: %[[SUM:.*]] = cpu.buffer
// CHECK-NOT: cpu.buffer
// CHECK: scf.for
// CHECK-NEXT: %[[NEXT:.*]] = arith.addf %[[SUM]], %[[SUM]]
// CHECK-NEXT: cpu.store %[[NEXT]] into %[[SUM]]
// CHECK-NEXT: }
func.func @carried_tile_is_updated_in_place(%n: i32) {
  %one = arith.constant dense<1.0> : !row
  %sum = scf.for %i = %n to %n step %n iter_args(%s = %one) -> !row : i32 {
    %next = arith.addf %s, %s : !row
    scf.yield %next : !row
  }
  return
}

// CHECK-LABEL: @old_tile_is_read_later
// CHECK: %[[SUM:.*]] = cpu.buffer
// CHECK: scf.for
// CHECK: %[[NEXT:.*]] = cpu.buffer
// CHECK: tile.write %{{.*}}, %[[SUM]]
// CHECK-NEXT: cpu.copy %[[NEXT]] into %[[SUM]]
func.func @old_tile_is_read_later(%p: !td.ptr<f32>, %n: i32, %s: i64, %on: i1) {
  %one = arith.constant dense<1.0> : !row
  %sum = scf.for %i = %n to %n step %n iter_args(%old = %one) -> !row : i32 {
    %next = arith.addf %old, %old : !row
    tile.write %p, %old if %on strides [%s] from [%s] to [%s] : !row
    scf.yield %next : !row
  }
  return
}

// CHECK-LABEL: @swap_goes_through_temporaries
// CHECK: scf.for
// CHECK-COUNT-4: cpu.copy
func.func @swap_goes_through_temporaries(%n: i32) {
  %one = arith.constant dense<1.0> : !row
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %one, %b = %one) -> (!row, !row) : i32 {
    scf.yield %b, %a : !row, !row
  }
  return
}

// CHECK-LABEL: @fused_tile_is_left_alone
// CHECK-NOT: cpu.buffer
// CHECK: arith.addf %{{.*}}, %{{.*}} : tensor<64xf32>
// CHECK-NEXT: tile.write
func.func @fused_tile_is_left_alone(%p: !td.ptr<f32>, %x: f32, %s: i64, %on: i1) {
  %xs = td.splat %x : !row
  %sum = arith.addf %xs, %xs {cpu.fused} : !row
  tile.write %p, %sum if %on strides [%s] from [%s] to [%s] : !row
  return
}
