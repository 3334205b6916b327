// RUN: td-opt %s --td-ascend-legalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @bf16_is_computed_in_f32
// CHECK: arith.extf
// CHECK: arith.mulf {{.*}} : tensor<8xf32>
// CHECK: math.exp {{.*}} : tensor<8xf32>
// CHECK: arith.truncf {{.*}} to tensor<8xbf16>
func.func @bf16_is_computed_in_f32(%x: tensor<8xbf16>) -> tensor<8xbf16> {
  %y = math.exp2 %x : tensor<8xbf16>
  return %y : tensor<8xbf16>
}

// A running maximum that starts as a number stays one, so one comparison is enough.
// CHECK-LABEL: @maximum_drops_nan
// CHECK: arith.cmpf oeq
// CHECK: scf.for
// CHECK-NEXT: arith.cmpf ogt
// CHECK-NEXT: arith.select
// CHECK-NEXT: scf.yield
func.func @maximum_drops_nan(%x: tensor<8xf32>, %y: tensor<8xf32>, %n: i32) -> tensor<8xf32> {
  %either = arith.maxnumf %x, %y : tensor<8xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<8xf32>
  %peak = scf.for %i = %n to %n step %n iter_args(%m = %lowest) -> tensor<8xf32> : i32 {
    %next = arith.maxnumf %m, %either : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %peak : tensor<8xf32>
}

// CHECK-LABEL: @a_scan_is_rounded_only_at_the_end
// CHECK: td.scan {{.*}} -> tensor<8xf32>
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.addf {{.*}} : f32
// CHECK-NEXT: td.yield
// CHECK: arith.truncf
func.func @a_scan_is_rounded_only_at_the_end(%x: tensor<8xbf16>) -> tensor<8xbf16> {
  %y = td.scan %x axis 0 : tensor<8xbf16> -> tensor<8xbf16> {
  ^bb0(%a: bf16, %b: bf16):
    %c = arith.addf %a, %b : bf16
    td.yield %c : bf16
  }
  return %y : tensor<8xbf16>
}

// CHECK-LABEL: @fp8_is_decoded_from_its_bits
// CHECK-NEXT: arith.bitcast {{.*}} to tensor<8xi8>
// CHECK-NOT: arith.extf
func.func @fp8_is_decoded_from_its_bits(%x: tensor<8xf8E5M2>) -> tensor<8xf32> {
  %y = arith.extf %x : tensor<8xf8E5M2> to tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @already_legal
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: return
func.func @already_legal(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %z = arith.maximumf %x, %y : tensor<8xf32>
  return %z : tensor<8xf32>
}

// -----
func.func @double(%x: f32) -> f64 {
  // expected-error @below {{ascend910b has no f64}}
  %y = arith.extf %x : f32 to f64
  return %y : f64
}

// -----
func.func @ticket(%p: !td.ptr<i32>, %one: i32) -> i32 {
  // expected-error @below {{does not return the old value}}
  %old = "td.atomic"(%p, %one) {kind = "add", ordering = "relaxed"} : (!td.ptr<i32>, i32) -> i32
  return %old : i32
}

// -----
func.func @gamma(%x: f32) -> f32 {
  // expected-error @below {{ascend910b has no f64, which 'lgamma' needs}}
  %y = td.libm "lgamma"(%x) : f32 -> f32
  return %y : f32
}
