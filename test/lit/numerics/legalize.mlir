// RUN: td-opt %s --td-cpu-widen-floats | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: td-opt %s --td-amd-legalize | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: td-opt %s --td-ascend-legalize | FileCheck %s --implicit-check-not=fastmath

// CHECK-LABEL: @a_scan_is_rounded_once
// CHECK: %[[SUMS:.*]] = td.scan {{.*}} -> tensor<8xf32>
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.addf {{.*}} : f32
// CHECK-NEXT: td.yield
// CHECK: arith.truncf %[[SUMS]] : tensor<8xf32> to tensor<8xf16>
func.func @a_scan_is_rounded_once(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = td.scan %x axis 0 : tensor<8xf16> -> tensor<8xf16> {
  ^bb0(%a: f16, %b: f16):
    %c = arith.addf %a, %b : f16
    td.yield %c : f16
  }
  return %y : tensor<8xf16>
}

// CHECK-LABEL: @a_product_and_its_only_user_may_fuse
// FMA-NEXT: arith.mulf %arg0, %arg0 fastmath<contract>
// FMA-NEXT: arith.subf %arg0, %0 fastmath<contract>
func.func @a_product_and_its_only_user_may_fuse(%x: f32) -> f32 {
  %product = arith.mulf %x, %x : f32
  %difference = arith.subf %x, %product : f32
  return %difference : f32
}

// The kernel's own flags make no difference.
// CHECK-LABEL: @a_product_with_two_users_stays_apart
// CHECK-NEXT: arith.mulf %arg0, %arg0 : f32
// CHECK-NEXT: arith.addf %0, %arg0 : f32
func.func @a_product_with_two_users_stays_apart(%x: f32) -> (f32, f32) {
  %product = arith.mulf %x, %x fastmath<fast> : f32
  %sum = arith.addf %product, %x : f32
  return %product, %sum : f32, f32
}
