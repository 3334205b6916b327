// RUN: td-opt %s --split-input-file --td-amd-legalize --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @sums_are_f32_and_fp8_is_widened
// CHECK-COUNT-2: arith.extf {{.*}} to tensor<16x16xf16>
// CHECK: td.dot {{.*}} tensor<16x16xf16> -> tensor<16x16xf32>
// CHECK: arith.truncf {{.*}} to tensor<16x16xf16>
func.func @sums_are_f32_and_fp8_is_widened(%a: tensor<16x16xf8E5M2>, %c: tensor<16x16xf16>) {
  %0 = td.dot %a, %a, %c : tensor<16x16xf8E5M2>, tensor<16x16xf8E5M2> -> tensor<16x16xf16>
  return
}

// CHECK-LABEL: @its_own_fp8_is_widened_only_beside_another_type
// CHECK-NEXT: td.dot %arg0, %arg1, %arg3
// CHECK-NEXT: arith.extf %arg0 {{.*}} to tensor<16x16xf16>
// CHECK-NEXT: td.dot %{{.*}}, %arg2, %arg3
func.func @its_own_fp8_is_widened_only_beside_another_type(
    %a: tensor<16x16xf8E4M3FNUZ>, %b: tensor<16x16xf8E5M2FNUZ>, %h: tensor<16x16xf16>,
    %c: tensor<16x16xf32>) {
  %0 = td.dot %a, %b, %c : tensor<16x16xf8E4M3FNUZ>, tensor<16x16xf8E5M2FNUZ> -> tensor<16x16xf32>
  %1 = td.dot %a, %h, %c : tensor<16x16xf8E4M3FNUZ>, tensor<16x16xf16> -> tensor<16x16xf32>
  return
}

// CHECK-LABEL: @math_is_f32
// CHECK: math.exp %{{.*}} : f32
// CHECK: arith.truncf %{{.*}} : f32 to bf16
func.func @math_is_f32(%x: bf16) {
  %0 = math.exp %x : bf16
  return
}

// CHECK-LABEL: @what_the_chip_has_stays
// CHECK-NOT: arith.extf
// CHECK: td.dot %arg0, %arg0, %arg1
// CHECK-NEXT: arith.addf %arg0, %arg0
func.func @what_the_chip_has_stays(%a: tensor<16x16xbf16>, %c: tensor<16x16xf32>) {
  %0 = td.dot %a, %a, %c : tensor<16x16xbf16>, tensor<16x16xbf16> -> tensor<16x16xf32>
  %1 = arith.addf %a, %a : tensor<16x16xbf16>
  return
}

// CHECK-LABEL: @a_product_may_fuse_with_its_conversion
// CHECK-NEXT: arith.mulf %arg0, %arg0 fastmath<contract>
// CHECK-NEXT: arith.truncf %0 : f32 to f16
func.func @a_product_may_fuse_with_its_conversion(%x: f32) {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.truncf %0 : f32 to f16
  return
}

// -----

func.func @print() {
  // expected-error @below {{gfx942 cannot print}}
  td.print "hello" signed []
  return
}
