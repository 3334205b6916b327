// RUN: td-opt %s --split-input-file --td-amd-assign-layouts --td-amd-retire-waves | FileCheck %s
// RUN: td-opt %s --split-input-file --td-amd-assign-layouts --td-amd-retire-waves --td-amd-allocate-shared \
// RUN:   --td-amd-distribute | FileCheck %s --check-prefix=THREAD

// 128 elements keep two of the four waves busy.
// CHECK: func.func @small{{.*}} attributes {amd.idle = 128 : i64}
// THREAD-LABEL: @small
// THREAD: %[[ID:.*]] = llvm.call_intrinsic "llvm.amdgcn.readfirstlane"
// THREAD: arith.andi %[[ID]], %c128_i32
// THREAD: scf.if
func.func @small(%p: !td.ptr<f32>) {
  %pointers = td.splat %p : tensor<128x!td.ptr<f32>>
  %x = td.gather %pointers : tensor<128x!td.ptr<f32>>
  %y = arith.addf %x, %x : tensor<128xf32>
  td.scatter %pointers, %y : tensor<128x!td.ptr<f32>>
  return
}

// -----

// CHECK-NOT: amd.idle
// CHECK: func.func @one_large_tile
// CHECK-NOT: amd.idle
func.func @one_large_tile(%p: !td.ptr<f32>) {
  %few = td.splat %p : tensor<64x!td.ptr<f32>>
  %x = td.gather %few : tensor<64x!td.ptr<f32>>
  %many = td.splat %p : tensor<256x!td.ptr<f32>>
  %y = td.gather %many : tensor<256x!td.ptr<f32>>
  return
}
