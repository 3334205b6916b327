// RUN: td-opt %s --td-make-branches | FileCheck %s

// CHECK-LABEL: @counted
// CHECK-NEXT: llvm.br ^bb1(%arg0, %arg2 : i32, f32)
// CHECK-NEXT: ^bb1(%[[I:.*]]: i32, %[[SUM:.*]]: f32):
// CHECK-NEXT: arith.cmpi slt, %[[I]], %arg1
// CHECK-NEXT: llvm.cond_br %{{.*}}, ^bb2, ^bb3
// CHECK:      %[[TWICE:.*]] = arith.addf %[[SUM]], %[[SUM]]
// CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[I]], %arg0
// CHECK-NEXT: llvm.br ^bb1(%[[NEXT]], %[[TWICE]] : i32, f32) {loop_annotation =
// CHECK:      return %[[SUM]]
func.func @counted(%one: i32, %n: i32, %x: f32) -> f32 {
  %r = scf.for %i = %one to %n step %one iter_args(%sum = %x) -> f32 : i32 {
    %twice = arith.addf %sum, %sum : f32
    scf.yield %twice : f32
  } {loop_annotation = #llvm.loop_annotation<licm = <disable = true>>}
  return %r : f32
}

// CHECK-LABEL: @tested
// CHECK:      ^bb1(%[[X:.*]]: i32):
// CHECK-NEXT: %[[Y:.*]] = arith.muli %[[X]], %[[X]]
// CHECK-NEXT: llvm.cond_br %arg1, ^bb2, ^bb3
// CHECK:      llvm.br ^bb1(%[[Y]] : i32)
// CHECK:      return %[[Y]]
func.func @tested(%first: i32, %more: i1) -> i32 {
  %r = scf.while (%x = %first) : (i32) -> i32 {
    %y = arith.muli %x, %x : i32
    scf.condition(%more) %y : i32
  } do {
  ^bb0(%z: i32):
    scf.yield %z : i32
  }
  return %r : i32
}

// CHECK-LABEL: @chosen
// CHECK-NEXT: llvm.cond_br %arg0, ^bb1, ^bb4
// CHECK:      llvm.cond_br %arg0, ^bb2, ^bb3
// CHECK:      llvm.br ^bb5(%arg1 : i32)
// CHECK:      llvm.br ^bb5(%arg2 : i32)
// CHECK-NEXT: ^bb5(%[[R:.*]]: i32):
// CHECK-NEXT: return %[[R]]
func.func @chosen(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = scf.if %c -> i32 {
    scf.if %c {
    }
    scf.yield %x : i32
  } else {
    scf.yield %y : i32
  }
  return %r : i32
}

// CHECK-LABEL: @straight
// CHECK-NEXT: arith.addi
// CHECK-NEXT: return
func.func @straight(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
