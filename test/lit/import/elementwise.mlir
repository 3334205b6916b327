// RUN: td-opt %s --td-import --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @casts
tt.func @casts(%p: !tt.ptr<f32>, %x: f32, %h: f16) {
  // CHECK-NEXT: td.ptr_cast %arg0 : !td.ptr<f32> -> !td.ptr<i32>
  %0 = tt.bitcast %p : !tt.ptr<f32> -> !tt.ptr<i32>
  // CHECK-NEXT: arith.bitcast %arg1 : f32 to i32
  %1 = tt.bitcast %x : f32 -> i32
  // CHECK-NEXT: %[[ADDRESS:.*]] = td.ptr_cast %arg0 : !td.ptr<f32> -> i64
  %2 = tt.ptr_to_int %p : !tt.ptr<f32> -> i64
  // CHECK-NEXT: td.ptr_cast %[[ADDRESS]] : i64 -> !td.ptr<i8>
  %3 = tt.int_to_ptr %2 : i64 -> !tt.ptr<i8>
  // CHECK-NEXT: arith.truncf %arg1 toward_zero : f32 to f16
  %4 = tt.fp_to_fp %x, rounding = rtz : f32 -> f16
  // CHECK-NEXT: %[[BYTE:.*]] = arith.truncf %arg1 : f32 to f8E5M2
  %5 = tt.fp_to_fp %x, rounding = rtne : f32 -> f8E5M2
  // CHECK-NEXT: arith.extf %[[BYTE]] : f8E5M2 to bf16
  %6 = tt.fp_to_fp %5 : f8E5M2 -> bf16
  // CHECK-NEXT: %[[WIDE:.*]] = arith.extf %arg2 : f16 to f32
  // CHECK-NEXT: arith.truncf %[[WIDE]] : f32 to bf16
  %7 = tt.fp_to_fp %h : f16 -> bf16
  tt.return
}

// CHECK-LABEL: @arithmetic
tt.func @arithmetic(%x: f32, %low: f32, %high: f32, %i: i32) {
  // CHECK-NEXT: %[[ABOVE:.*]] = arith.maxnumf %arg0, %arg1
  // CHECK-NEXT: arith.minnumf %[[ABOVE]], %arg2
  %0 = tt.clampf %x, %low, %high, propagateNan = none : f32
  // CHECK-NEXT: arith.maximumf
  // CHECK-NEXT: arith.minimumf
  %1 = tt.clampf %x, %low, %high, propagateNan = all : f32
  // CHECK-NEXT: math.sqrt %arg0
  %2 = tt.precise_sqrt %x : f32
  // CHECK-NEXT: arith.divf %arg0, %arg1
  %3 = tt.precise_divf %x, %low : f32
  // CHECK-NEXT: arith.divf %arg0, %arg2
  %4 = tt.approx_divf %x, %high : f32
  // CHECK-NEXT: %{{.*}}, %[[HIGH:.*]] = arith.mului_extended
  %5 = tt.mulhiui %i, %i : i32
  // CHECK-NEXT: td.print "high" hex signed [0], %[[HIGH]]
  tt.print "high" {hex = true, isSigned = array<i32: 0>} : %5 : i32
  // CHECK-NEXT: arith.addf %arg0, %arg0 : f32
  %6 = arith.addf %x, %x {tt.divisibility = dense<4> : tensor<1xi32>} : f32
  tt.return
}

// CHECK-LABEL: @libdevice
tt.func @libdevice(%x: f32, %d: f64, %i: i32) {
  // CHECK-NEXT: math.tanh %arg0
  %0 = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"} : (f32) -> f32
  // CHECK-NEXT: math.erf %arg1
  %1 = tt.extern_elementwise %d {symbol = "erf"} : (f64) -> f64
  // CHECK-NEXT: td.libm "lgamma"(%arg0)
  %2 = tt.extern_elementwise %x {symbol = "__ocml_lgamma_f32"} : (f32) -> f32
  // CHECK-NEXT: td.libm "nextafterf"
  %3 = tt.extern_elementwise %x, %x {symbol = "__ocml_nextafter_f32"} : (f32, f32) -> f32
  // CHECK-NEXT: %[[NAN:.*]] = arith.cmpf uno, %arg1, %arg1
  // CHECK-NEXT: arith.extui %[[NAN]] : i1 to i32
  %4 = tt.extern_elementwise %d {symbol = "__nv_isnand"} : (f64) -> i32
  // CHECK-NEXT: %[[POWER:.*]] = arith.sitofp %arg2
  // CHECK-NEXT: math.powf %arg0, %[[POWER]]
  %5 = tt.extern_elementwise %x, %i {symbol = "__nv_powif"} : (f32, i32) -> f32
  tt.return
}

// CHECK-LABEL: @undefined_is_zero
tt.func @undefined_is_zero() {
  // CHECK-NEXT: arith.constant dense<0.000000e+00> : tensor<4xf32>
  %0 = ub.poison : tensor<4xf32>
  // CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0 : i64
  // CHECK-NEXT: td.ptr_cast %[[ZERO]] : i64 -> !td.ptr<f32>
  %1 = ub.poison : !tt.ptr<f32>
  // CHECK: td.make_desc {{.*}} : !td.desc<4xf32>
  %2 = ub.poison : !tt.tensordesc<4xf32>
  tt.return
}

// CHECK-LABEL: @td_is_left_alone(%arg0: !td.ptr<f32> {td.name = "out"}) attributes {host.note} {
// CHECK-NEXT:  td.gather %arg0 {volatile} : !td.ptr<f32>
func.func @td_is_left_alone(%p: !td.ptr<f32> {td.name = "out"}) attributes {host.note} {
  %x = td.gather %p {volatile} : !td.ptr<f32>
  return
}

// -----

tt.func @unknown_function(%x: f32) {
  // expected-error @+1 {{unsupported external function '__nv_mystery'}}
  %0 = tt.extern_elementwise %x {symbol = "__nv_mystery"} : (f32) -> f32
  tt.return
}

// -----

tt.func @wrong_operands(%x: f32) {
  // expected-error @+1 {{'powf' takes 2 floating-point operand(s)}}
  %0 = tt.extern_elementwise %x {symbol = "powf"} : (f32) -> f32
  tt.return
}
