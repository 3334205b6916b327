// RUN: td-opt %s --td-amd-share-reciprocals | FileCheck %s

// CHECK-LABEL: @one_divisor
// CHECK: llvm.amdgcn.rcp"(%{{.*}}) : (f64) -> f64
// CHECK-NOT: llvm.amdgcn.rcp
// CHECK-NOT: arith.divf
func.func @one_divisor(%x: f32, %y: f32, %d: f32) -> (f32, f32) {
  %0 = arith.divf %x, %d : f32
  %1 = arith.divf %y, %d : f32
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @constant
// CHECK-NOT: arith.divf
func.func @constant(%x: f32) -> f32 {
  %three = arith.constant 3.0 : f32
  %0 = arith.divf %x, %three : f32
  return %0 : f32
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: llvm.amdgcn.rcp
// CHECK-COUNT-4: arith.divf
func.func @left_alone(%x: f32, %y: f32, %z: f64) {
  %four = arith.constant 4.0 : f32
  %only_once = arith.divf %x, %y : f32
  %power_of_two = arith.divf %x, %four : f32
  %0 = arith.divf %z, %z : f64
  %1 = arith.divf %0, %z : f64
  return
}
