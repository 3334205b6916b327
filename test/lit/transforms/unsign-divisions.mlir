// RUN: td-opt %s --td-unsign-divisions | FileCheck %s
!i = tensor<32xi32>

// CHECK-LABEL: @counted_steps
// CHECK: arith.divui
// CHECK: arith.remui
func.func @counted_steps() {
  %zero = arith.constant 0 : i32
  %step = arith.constant 32 : i32
  %end = arith.constant 4096 : i32
  %page = arith.constant dense<16> : !i
  %range = td.range : !i
  scf.for %first = %zero to %end step %step : i32 {
    %firsts = td.splat %first : !i
    %i = arith.addi %firsts, %range : !i
    %0 = arith.divsi %i, %page : !i
    %1 = arith.remsi %i, %page : !i
  }
  return
}

// CHECK-LABEL: @left_alone
// CHECK-COUNT-3: arith.divsi
func.func @left_alone(%n: i32) {
  %page = arith.constant dense<16> : !i
  %range = td.range : !i
  %any = td.splat %n : !i
  %may_be_negative = arith.divsi %any, %page : !i
  %so_may_the_divisor = arith.divsi %range, %any : !i
  %id = td.program_id 0
  %ids = td.splat %id : !i
  %may_wrap = arith.addi %ids, %range : !i
  %0 = arith.divsi %may_wrap, %page : !i
  return
}
