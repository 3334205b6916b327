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
