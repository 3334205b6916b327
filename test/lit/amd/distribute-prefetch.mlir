// RUN: td-opt %s --split-input-file --td-amd-distribute | FileCheck %s

// CHECK-LABEL: @ahead
// CHECK: } else {
// CHECK: %[[BLANK:.*]] = llvm.mlir.poison : f32
// CHECK: scf.yield %[[BLANK]]
func.func @ahead(%p: !td.ptr<f32>, %live: i1) {
  %zero = arith.constant 0.0 : f32
  %x = scf.if %live -> f32 {
    %loaded = td.gather %p : !td.ptr<f32>
    scf.yield %loaded : f32
  } else {
    scf.yield %zero : f32
  } {td.ahead}
  return
}

// -----

// CHECK-LABEL: @plain
// CHECK-NOT: llvm.mlir.poison
func.func @plain(%p: !td.ptr<f32>, %live: i1) {
  %zero = arith.constant 0.0 : f32
  %x = scf.if %live -> f32 {
    %loaded = td.gather %p : !td.ptr<f32>
    scf.yield %loaded : f32
  } else {
    scf.yield %zero : f32
  }
  return
}
