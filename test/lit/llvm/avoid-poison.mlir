// RUN: td-opt %s --td-avoid-poison | FileCheck %s

// CHECK-LABEL: @may_be_undefined
func.func @may_be_undefined(%x: vector<4xi16>, %y: vector<4xi16>, %f: f32) -> (vector<4xi16>, i32) {
  // CHECK: %[[LARGEST:.*]] = arith.constant dense<15>
  // CHECK: %[[WRAPPED:.*]] = arith.andi %arg1, %[[LARGEST]]
  // CHECK: arith.shli %arg0, %[[WRAPPED]]
  %shifted = arith.shli %x, %y : vector<4xi16>
  // CHECK: %[[HARMLESS:.*]] = arith.select %{{.*}}, %{{.*}}, %arg1
  // CHECK: %[[A:.*]] = arith.divsi %{{.*}}, %[[HARMLESS]]
  %quotient = arith.divsi %shifted, %y : vector<4xi16>
  // CHECK: %[[WHOLE:.*]] = arith.fptosi
  // CHECK: %[[B:.*]] = llvm.freeze %[[WHOLE]]
  %whole = arith.fptosi %f : f32 to i32
  // CHECK: return %[[A]], %[[B]]
  return %quotient, %whole : vector<4xi16>, i32
}

// CHECK-LABEL: @always_defined
// CHECK-NOT: arith.andi
// CHECK-NOT: arith.select
func.func @always_defined(%x: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %shifted = arith.shrui %x, %c31 : i32
  %rest = arith.remsi %shifted, %c31 : i32
  return %rest : i32
}
