// RUN: td-opt %s --td-amd-pair-floats | FileCheck %s
// Only ops from one place in the source are paired.
#here = loc("k.py":1:1)

// The sums take the products as they are, so that the two can still be fused.
// CHECK-LABEL: @neighbours
// CHECK: %[[PRODUCTS:.*]] = arith.mulf {{.*}} fastmath<contract> : vector<2xf32>
// CHECK: arith.addf %[[PRODUCTS]], {{.*}} fastmath<contract> : vector<2xf32>
// CHECK-NOT: arith.addf
func.func @neighbours(%a: f32, %b: f32, %c: f32) -> (f32, f32) {
  %0 = arith.mulf %a, %c fastmath<contract> : f32 loc(#here)
  %1 = arith.mulf %b, %c fastmath<contract> : f32 loc(#here)
  %2 = arith.addf %0, %c fastmath<contract> : f32 loc(#here)
  %3 = arith.addf %1, %c fastmath<contract> : f32 loc(#here)
  return %2, %3 : f32, f32
}

// The exponentials take far longer than the MFMA.
// CHECK-LABEL: @mostly_vector_work
// CHECK: math.exp {{.*}} : vector<2xf32>
func.func @mostly_vector_work(%a: f32, %b: f32, %n: i32, %sum: vector<4xf32>) {
  %zero = arith.constant 0 : i32
  scf.for %i = %zero to %n step %n : i32 {
    %0 = llvm.call_intrinsic "llvm.amdgcn.mfma.f32.16x16x4f32"(%a, %b, %sum, %zero, %zero, %zero)
        : (f32, f32, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    %1 = math.exp %a : f32 loc(#here)
    %2 = math.exp %b : f32 loc(#here)
  }
  return
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: vector<2x
func.func @left_alone(%a: f32, %b: f32, %h: f16, %d: f64, %n: i32, %sum: vector<4xf32>) {
  %first = arith.addf %a, %b : f32 loc(#here)
  %needs_first = arith.addf %first, %b : f32 loc(#here)
  %doubles = arith.mulf %d, %d : f64 loc(#here)
  %more_doubles = arith.mulf %d, %d : f64 loc(#here)
  %wide = arith.extf %h : f16 to f32
  %mixed = math.fma %wide, %a, %a : f32 loc(#here)
  %also_mixed = math.fma %wide, %b, %b : f32 loc(#here)
  %zero = arith.constant 0 : i32
  scf.for %i = %zero to %n step %n : i32 {
    %0 = llvm.call_intrinsic "llvm.amdgcn.mfma.f32.16x16x4f32"(%a, %b, %sum, %zero, %zero, %zero)
        : (f32, f32, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
    %1 = arith.mulf %a, %a : f32 loc(#here)
    %2 = arith.mulf %b, %b : f32 loc(#here)
  }
  return
}
