// RUN: td-opt %s --td-ascend-split-rows | FileCheck %s
// RUN: td-opt %s --td-ascend-split-rows --set explain=1 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=TRIALS --implicit-check-not=UB

// CHECK-LABEL: @cut_across_the_reduction_until_it_fits
// CHECK: tile.place "strip"
// CHECK: tile.read {{.*}} {ascend.strips = array<i32: 1, 8>} : tensor<256x32xf32>
// CHECK: td.reduce {{.*}} -> tensor<32xf32>
func.func @cut_across_the_reduction_until_it_fits(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  %x = tile.read %p if %on strides [%s, %s] from [%s, %s] to [%s, %s] pad %pad : tensor<256x256xf32>
  %sums = td.reduce %x axis 0 : tensor<256x256xf32> -> tensor<256xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  tile.write %p, %sums if %on strides [%s] from [%s] to [%s] : tensor<256xf32>
  return
}

// CHECK-LABEL: @two_cores_share_a_program
// CHECK: tile.place "core"
// CHECK: td.range : tensor<8xi32>
// CHECK-NEXT: arith.addi
// CHECK: tile.write {{.*}} : tensor<8xi32>
// CHECK: scf.if
// CHECK-NEXT: td.scatter
func.func @two_cores_share_a_program(%p: !td.ptr<i32>, %on: i1, %s: i64, %x: i32)
    attributes {ascend.ring_depth = 4} {
  %range = td.range : tensor<16xi32>
  tile.write %p, %range if %on strides [%s] from [%s] to [%s] : tensor<16xi32>
  td.scatter %p, %x : !td.ptr<i32>
  return
}

// CHECK-LABEL: @unused_result_of_an_atomic_is_cut_too
// CHECK: td.atomic {{.*}}ascend.strips{{.*}} : tensor<4096x!td.ptr<i32>>
func.func @unused_result_of_an_atomic_is_cut_too(%p: !td.ptr<i32>) {
  %all = td.splat %p : tensor<16384x!td.ptr<i32>>
  %range = td.range : tensor<16384xi32>
  %old = "td.atomic"(%all, %range) {kind = "add", ordering = "relaxed"}
      : (tensor<16384x!td.ptr<i32>>, tensor<16384xi32>) -> tensor<16384xi32>
  return
}

// Strips of 32 KiB would suit any one of these tensors, but five are live at once.
// CHECK-LABEL: @a_failed_trial_halves_the_strips
// CHECK: tile.write {{.*}} {ascend.strips = array<i32: 1, 4>} : tensor<4096xf32>
// TRIALS: split-rows.mlir:[[@LINE+1]]: strips of 32768 bytes do not fit UB
func.func @a_failed_trial_halves_the_strips(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  %a = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : tensor<16384xf32>
  %b = math.exp %a : tensor<16384xf32>
  %c = math.exp %b : tensor<16384xf32>
  %d = math.exp %c : tensor<16384xf32>
  %e = math.exp %d : tensor<16384xf32>
  %de = arith.addf %d, %e : tensor<16384xf32>
  %cde = arith.addf %c, %de : tensor<16384xf32>
  %bcde = arith.addf %b, %cde : tensor<16384xf32>
  %all = arith.addf %a, %bcde : tensor<16384xf32>
  tile.write %p, %all if %on strides [%s] from [%s] to [%s] : tensor<16384xf32>
  return
}

// CHECK-LABEL: @small_enough
// CHECK-NOT: tile.place
// CHECK: tile.write {{.*}} : tensor<16xi32>
func.func @small_enough(%p: !td.ptr<i32>, %on: i1, %s: i64) {
  %range = td.range : tensor<16xi32>
  tile.write %p, %range if %on strides [%s] from [%s] to [%s] : tensor<16xi32>
  return
}

// Seven elements cannot be halved, so both cores load them and the first stores them.
// CHECK-LABEL: @a_shared_tile_is_loaded_before_it_is_stored
// CHECK: tile.read
// CHECK: tile.meet
// CHECK: scf.if
// CHECK-NEXT: tile.write
func.func @a_shared_tile_is_loaded_before_it_is_stored(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32)
    attributes {ascend.ring_depth = 4} {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : tensor<7xf32>
  %y = arith.mulf %x, %x : tensor<7xf32>
  tile.write %p, %y if %on strides [%s] from [%s] to [%s] : tensor<7xf32>
  return
}

// CHECK-LABEL: @each_core_updates_its_own_half
// CHECK-NOT: tile.meet
// CHECK: return
func.func @each_core_updates_its_own_half(%p: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32)
    attributes {ascend.ring_depth = 4} {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : tensor<8xf32>
  %y = arith.mulf %x, %x : tensor<8xf32>
  tile.write %p, %y if %on strides [%s] from [%s] to [%s] : tensor<8xf32>
  return
}
