// RUN: td-opt %s --split-input-file --td-amd-expand-math --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @functions
// CHECK-NOT: math.sqrt
// CHECK: llvm.amdgcn.rsq
// CHECK-NOT: math.log
// CHECK: llvm.amdgcn.log
// CHECK: llvm.call_intrinsic "llvm.amdgcn.exp2"(%arg0)
// CHECK: arith.extf %{{.*}} : f32 to f64
// CHECK-NOT: math.sin
// CHECK: arith.truncf %{{.*}} : f64 to f32
func.func @functions(%x: f32) {
  %0 = math.sqrt %x : f32
  %1 = math.log %x : f32
  %2 = math.exp2 %x : f32
  %3 = math.sin %x : f32
  return
}

// -----

// The steps between the scaling and the last FMA of a division stay packed.
// CHECK-LABEL: @divisions
// CHECK: arith.divf %arg0, %arg0 : f32
// CHECK-COUNT-4: llvm.amdgcn.div.scale
// CHECK-COUNT-5: math.fma {{.*}} : vector<2xf32>
// CHECK-COUNT-2: llvm.amdgcn.div.fixup
func.func @divisions(%x: f32, %pair: vector<2xf32>) {
  %0 = arith.divf %x, %x : f32
  %1 = arith.divf %pair, %pair : vector<2xf32>
  return
}

// -----

func.func @no_formula(%x: f32) {
  // expected-error @below {{gfx942 does not support the function j0}}
  %0 = td.libm "j0"(%x) : f32 -> f32
  return
}
