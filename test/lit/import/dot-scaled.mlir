// RUN: td-opt %s --td-import --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @scales_are_repeated_along_k
tt.func @scales_are_repeated_along_k(%p: !tt.ptr<f32>, %x: f8E5M2, %byte: i8) {
  %a = tt.splat %x : f8E5M2 -> tensor<4x64xf8E5M2>
  %b = tt.splat %byte : i8 -> tensor<32x8xi8>
  %scale = tt.splat %byte : i8 -> tensor<8x2xi8>
  %acc = arith.constant dense<0.0> : tensor<4x8xf32>
  // CHECK: %[[A:.*]] = arith.extf {{.*}} to tensor<4x64xbf16>
  // CHECK: td.concat {{.*}} axis 1
  // CHECK: td.reshape {{.*}} : tensor<32x2x8xi8> -> tensor<64x8xi8>
  // CHECK: td.transpose {{.*}} order [1, 0]
  // CHECK: td.broadcast {{.*}} : tensor<2x1x8xf32> -> tensor<2x32x8xf32>
  // CHECK: %[[SCALED:.*]] = arith.mulf {{.*}} : tensor<64x8xf32>
  // CHECK: %[[B:.*]] = arith.truncf %[[SCALED]] {{.*}} to tensor<64x8xbf16>
  // CHECK: td.dot %[[A]], %[[B]]
  %d = tt.dot_scaled %a, %b scale %scale, %acc lhs = e5m2 rhs = e2m1 {fastMath = false} : tensor<4x64xf8E5M2> * tensor<32x8xi8>, tensor<8x2xi8> -> tensor<4x8xf32>
  tt.return
}

// CHECK-LABEL: @generic_spelling_packed_along_m
tt.func @generic_spelling_packed_along_m(%byte: i8, %x: bf16) {
  %a = tt.splat %byte : i8 -> tensor<3x2x32xi8>
  %b = tt.splat %x : bf16 -> tensor<3x32x8xbf16>
  %acc = arith.constant dense<0.0> : tensor<3x4x8xf32>
  // CHECK: td.reshape {{.*}} : tensor<3x2x2x32xi8> -> tensor<3x4x32xi8>
  // CHECK: td.dot
  %d = "tt.dot_scaled"(%a, %b, %acc) <{a_elem_type = 4 : i32, b_elem_type = 5 : i32, fastMath = true, lhs_k_pack = false, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, rhs_k_pack = true}> : (tensor<3x2x32xi8>, tensor<3x32x8xbf16>, tensor<3x4x8xf32>) -> tensor<3x4x8xf32>
  tt.return
}

// CHECK-LABEL: @plain_factors_are_left_alone
tt.func @plain_factors_are_left_alone(%x: f16) {
  // CHECK: %[[A:.*]] = td.splat
  %a = tt.splat %x : f16 -> tensor<8x8xf16>
  // CHECK-NEXT: %[[ACC:.*]] = arith.constant
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // CHECK-NEXT: td.dot %[[A]], %[[A]], %[[ACC]]
  %d = tt.dot_scaled %a, %a, %acc lhs = fp16 rhs = fp16 : tensor<8x8xf16> * tensor<8x8xf16> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @six_bits() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{unsupported format e2m3}}
  %d = tt.dot_scaled %a, %a, %acc lhs = e2m3 rhs = e4m3 : tensor<8x8xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @wrong_width() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the lhs is tensor<8x8xi8>, which does not hold bf16}}
  %d = tt.dot_scaled %a, %a, %acc lhs = bf16 rhs = e4m3 : tensor<8x8xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @wrong_rank() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %scale = arith.constant dense<0> : tensor<8xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the operands must all have rank 2 or all rank 3}}
  %d = tt.dot_scaled %a scale %scale, %a, %acc lhs = e4m3 rhs = e4m3 : tensor<8x8xi8>, tensor<8xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @wide_scales() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %scale = arith.constant dense<0> : tensor<8x1xi32>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the lhs scales are tensor<8x1xi32>, not i8 (e8m0) or f8E4M3FN}}
  %d = tt.dot_scaled %a scale %scale, %a, %acc lhs = e4m3 rhs = e4m3 : tensor<8x8xi8>, tensor<8x1xi32> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @too_few_rows() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %scale = arith.constant dense<0> : tensor<4x1xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the lhs scales are tensor<4x1xi8>, but need 8 rows whose length divides K = 8}}
  %d = tt.dot_scaled %a scale %scale, %a, %acc lhs = e4m3 rhs = e4m3 : tensor<8x8xi8>, tensor<4x1xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @uneven_groups() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %scale = arith.constant dense<0> : tensor<8x3xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{need 8 rows whose length divides K = 8}}
  %d = tt.dot_scaled %a scale %scale, %a, %acc lhs = e4m3 rhs = e4m3 : tensor<8x8xi8>, tensor<8x3xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @too_large() {
  %a = arith.constant dense<0> : tensor<2048x2048xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{the lhs unpacks to more than 4194304 elements}}
  %d = tt.dot_scaled %a, %a, %acc lhs = e2m1 rhs = e4m3 : tensor<2048x2048xi8> * tensor<2048x2048xi8> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @unpacked_k_differs() {
  %a = arith.constant dense<0> : tensor<8x8xi8>
  %acc = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{cannot multiply}}
  %d = tt.dot_scaled %a, %a, %acc lhs = e2m1 rhs = e4m3 : tensor<8x8xi8> * tensor<8x8xi8> -> tensor<8x8xf32>
  tt.return
}
