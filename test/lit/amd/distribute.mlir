// RUN: td-opt %s --td-amd-plan-accesses --td-amd-assign-layouts --td-amd-allocate-shared --td-amd-distribute \
// RUN:   | FileCheck %s
// RUN: not td-opt %s --td-amd-distribute 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: a tensor has no layout

// One slot for each parameter, then five hidden ones.
// CHECK: amd.checks = {{\[\[.*}}, "too small"]]
// CHECK: llvm.func amdgpu_kernelcc @sum(%arg0: i64, %arg1: i64, %arg2: i64, {{.*}}, %arg6: i64)

// The hardware checks the bound, so each thread makes one wide load and no lane chooses an offset.
// CHECK: llvm.amdgcn.make.buffer.rsrc
// CHECK-NOT: arith.select
// CHECK: llvm.amdgcn.raw.ptr.buffer.load{{.*}} -> vector<4xi32>
// CHECK-NOT: buffer.load

// Registers, then lanes, then all four waves after one barrier.
// CHECK-COUNT-3: arith.addf
// CHECK: llvm.amdgcn.update.dpp
// CHECK: llvm.amdgcn.ds.swizzle
// CHECK: llvm.amdgcn.ds.bpermute
// CHECK: llvm.amdgcn.s.barrier
// CHECK-NOT: llvm.amdgcn.s.barrier
// CHECK: llvm.amdgcn.readfirstlane

// Scalars stay as they are.
// CHECK: arith.cmpf ogt
// CHECK: llvm.amdgcn.endpgm
func.func @sum(%p: !td.ptr<f32>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %on = arith.constant true
  %zero = arith.constant 0.0 : f32
  %x = tile.read %p if %on strides [%c1] from [%c0] to [%n] pad %zero : tensor<1024xf32>
  %sum = td.reduce %x axis 0 : tensor<1024xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  %positive = arith.cmpf ogt, %sum, %zero : f32
  td.assert %positive, "too small" : i1
  return
}
