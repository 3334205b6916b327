// RUN: td-opt %s --split-input-file --td-hoist-limits | FileCheck %s

// A term is its op, its width and three operands. The last is the limit's: slot 0 < 100.
// CHECK: module attributes {td.limits = {{\[\[}}4, #loc, "too far"]], td.only_limits,
// CHECK-SAME: 1, 64, 0, 0, 0, 0, 64, 100, 0, 0, 12, 64, 2, 3, 0>}
// CHECK-LABEL: @arguments_alone_decide
// CHECK-NOT: td.assert
func.func @arguments_alone_decide(%stride: i64) {
  %most = arith.constant 100 : i64
  %fits = arith.cmpi slt, %stride, %most : i64
  td.assert %fits, "too far" {td.limit} : i1
  return
}

// -----

// CHECK: td.limits = {{.*}}, td.only_limits
// CHECK-LABEL: @the_program_has_a_say
// CHECK: td.assert
func.func @the_program_has_a_say(%most: i32) {
  %program = td.program_id 0
  %fits = arith.cmpi slt, %program, %most : i32
  td.assert %fits, "too far" {td.limit} : i1
  return
}

// -----

// CHECK-NOT: td.only_limits
// CHECK-LABEL: @a_kernels_own_assert_is_left_alone
// CHECK-NEXT: td.assert %{{.*}}, "its own"
// CHECK-NEXT: return
func.func @a_kernels_own_assert_is_left_alone(%fits: i1, %holds: i1) {
  td.assert %fits, "too far" {td.limit} : i1
  td.assert %holds, "its own" : i1
  return
}
