// RUN: td-opt %s --td-inline --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @calls_nest
// CHECK-NEXT:  %[[TWICE:.*]] = arith.addi %arg1, %arg1
// CHECK-NEXT:  %[[FOUR:.*]] = arith.addi %[[TWICE]], %[[TWICE]]
// CHECK-NEXT:  tt.store %arg0, %[[FOUR]]
// CHECK-NOT:   tt.func
tt.func public @calls_nest(%p: !tt.ptr<i32>, %x: i32) {
  %y = tt.call @quadruple(%x) : (i32) -> i32
  tt.store %p, %y : !tt.ptr<i32>
  tt.return
}
tt.func private @quadruple(%x: i32) -> i32 attributes {noinline = true} {
  %y = tt.call @double(%x) : (i32) -> i32
  %z = tt.call @double(%y) : (i32) -> i32
  tt.return %z : i32
}
tt.func private @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  tt.return %y : i32
}

// -----

// CHECK-LABEL: func.func @no_call_is_left_alone
// CHECK-NEXT:  td.barrier
// CHECK-NEXT:  return
func.func @no_call_is_left_alone() {
  td.barrier
  return
}

// -----

func.func @ping() {
  func.call @pong() : () -> ()
  return
}
func.func private @pong() {
  // expected-error @+1 {{this call to 'ping' is recursive}}
  func.call @ping() : () -> ()
  return
}

// -----

tt.func @kernel() {
  // expected-error @+1 {{'missing' is called but not defined}}
  tt.call @missing() : () -> ()
  tt.return
}

// -----

tt.func @kernel(%x: f32) {
  // expected-error @+1 {{this call does not fit the types of 'helper'}}
  tt.call @helper(%x) : (f32) -> ()
  tt.return
}
tt.func private @helper(%x: i32) {
  tt.return
}

// -----

func.func @first() {
  return
}
// expected-error @+1 {{both 'first' and 'second' are public; name one as the entry}}
func.func @second() {
  return
}
