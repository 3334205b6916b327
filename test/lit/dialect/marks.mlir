// td-opt takes internal marks, and checks them against marks.def before each pass after import.
// RUN: td-opt %s --td-count-trips --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @declared(%arg0: i32 {tile.last_stride}) attributes {ascend.cube, host.tag}
func.func @declared(%n: i32 {tile.last_stride}) attributes {ascend.cube, host.tag} {
  %one = arith.constant 1 : i32
  // CHECK: } {td.divisibility = 4 : i32, td.interior}
  scf.for %i = %n to %n step %one : i32 {} {td.divisibility = 4 : i32, td.interior}
  return
}

// -----

func.func @misspelled(%x: f32) {
  // expected-error @below {{cpu.fuse is not declared in marks.def for arith.negf}}
  %0 = arith.negf %x {cpu.fuse} : f32
  return
}

// -----

func.func @wrong_carrier(%x: f32) {
  // expected-error @below {{amd.often_one is not declared in marks.def for arith.addf}}
  %0 = arith.addf %x, %x {amd.often_one} : f32
  return
}

// -----

// expected-error @below {{cpu.fused of argument 1 is not declared in marks.def for func.func}}
func.func private @on_a_parameter(i32, i32 {cpu.fused})

// -----

func.func @wrong_values(%x: f32) {
  // expected-error @below {{cpu.fused must be without a value}}
  %0 = arith.negf %x {cpu.fused = false} : f32
  // expected-error @below {{cpu.lanes must be an array of i32 or i64}}
  %1 = arith.negf %x {cpu.lanes = 0} : f32
  // expected-error @below {{amd.layout must be a list}}
  %2 = arith.negf %x {amd.layout = "rows"} : f32
  return
}

// -----

// expected-error @below {{cpu.scratch_bytes must be an integer}}
module attributes {cpu.scratch_bytes = "many"} {}
