// RUN: td-opt %s --td-ascend-rematerialize | FileCheck %s
!p = tensor<8x!td.ptr<i32>>

// CHECK-LABEL: @index_expression_is_copied
// CHECK-NEXT: td.range
// CHECK-NEXT: td.splat
// CHECK-NEXT: arith.addi
// CHECK-NEXT: td.scatter
// CHECK-NEXT: td.range
func.func @index_expression_is_copied(%p: !p, %q: !p, %start: i32) {
  %range = td.range : tensor<8xi32>
  %starts = td.splat %start : tensor<8xi32>
  %index = arith.addi %range, %starts : tensor<8xi32>
  td.scatter %p, %index : !p
  td.scatter %q, %index : !p
  return
}

// CHECK-LABEL: @data_is_not
// CHECK: arith.muli
// CHECK-NOT: arith.muli
func.func @data_is_not(%p: !p, %q: !p) {
  %data = td.gather %p : !p
  %square = arith.muli %data, %data : tensor<8xi32>
  td.scatter %p, %square : !p
  td.scatter %q, %square : !p
  return
}

// CHECK-LABEL: @one_user_shares_its_copy
// CHECK: %[[INDEX:.*]] = arith.addi
// CHECK-NOT: arith.addi
// CHECK: %[[HIGH:.*]] = arith.shrui %[[INDEX]]
// CHECK-NEXT: arith.xori %[[INDEX]], %[[HIGH]]
func.func @one_user_shares_its_copy(%p: !p, %start: i32) {
  %range = td.range : tensor<8xi32>
  %starts = td.splat %start : tensor<8xi32>
  %index = arith.addi %range, %starts : tensor<8xi32>
  %high = arith.shrui %index, %starts : tensor<8xi32>
  %mixed = arith.xori %index, %high : tensor<8xi32>
  td.scatter %p, %mixed : !p
  return
}

// CHECK-LABEL: @only_a_long_expression_leaves_its_loop
// CHECK: %[[LONG:.*]] = arith.xori
// CHECK-NEXT: scf.for
// CHECK-NEXT: td.scatter %{{.*}}, %[[LONG]]
// CHECK-NEXT: td.range
// CHECK: arith.muli
func.func @only_a_long_expression_leaves_its_loop(%p: !p, %from: i32, %to: i32, %step: i32) {
  scf.for %i = %from to %to step %step : i32 {
    %range = td.range : tensor<8xi32>
    %short = arith.muli %range, %range : tensor<8xi32>
    %a = arith.muli %short, %short : tensor<8xi32>
    %b = arith.muli %a, %a : tensor<8xi32>
    %long = arith.xori %b, %b : tensor<8xi32>
    td.scatter %p, %long : !p
    td.scatter %p, %short : !p
  }
  return
}
