// RUN: td-opt %s --td-fold-accumulators | FileCheck %s
!tile = tensor<4x4xf32>

// CHECK-LABEL: @addend_made_after_the_dot
// CHECK: %[[X:.*]] = arith.mulf
// CHECK-NEXT: %[[DOT:.*]] = td.dot %arg0, %arg0, %[[X]]
// CHECK-NEXT: return %[[DOT]]
func.func @addend_made_after_the_dot(%a: !tile) -> !tile {
  %zero = arith.constant dense<0.0> : !tile
  %dot = td.dot %a, %a, %zero : !tile, !tile -> !tile
  %x = arith.mulf %a, %a : !tile
  %sum = arith.addf %dot, %x : !tile
  return %sum : !tile
}

// CHECK-LABEL: @shared_or_accumulating_dots_are_left_alone
// CHECK-COUNT-2: arith.addf
func.func @shared_or_accumulating_dots_are_left_alone(%a: !tile) -> (!tile, !tile, !tile) {
  %zero = arith.constant dense<0.0> : !tile
  %shared = td.dot %a, %a, %zero : !tile, !tile -> !tile
  %0 = arith.addf %a, %shared : !tile
  %accumulating = td.dot %a, %a, %a : !tile, !tile -> !tile
  %1 = arith.addf %a, %accumulating : !tile
  return %0, %1, %shared : !tile, !tile, !tile
}

// CHECK-LABEL: @dot_stays_out_of_the_loop
// CHECK: td.dot
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.addf
func.func @dot_stays_out_of_the_loop(%a: !tile, %i: i32, %n: i32) -> !tile {
  %zero = arith.constant dense<0.0> : !tile
  %dot = td.dot %a, %a, %zero : !tile, !tile -> !tile
  %r = scf.for %k = %i to %n step %n iter_args(%x = %a) -> !tile : i32 {
    %sum = arith.addf %x, %dot : !tile
    scf.yield %sum : !tile
  }
  return %r : !tile
}
