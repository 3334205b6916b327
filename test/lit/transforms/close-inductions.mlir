// RUN: td-opt %s --td-close-inductions --canonicalize | FileCheck %s

// CHECK-LABEL: @offset_in_step_with_the_index_is_the_index
// CHECK: scf.for %[[K:[^ ]*]] = %arg1 to %arg2 step %c16_i32 :
// CHECK-NEXT: td.scatter %arg0, %[[K]]
func.func @offset_in_step_with_the_index_is_the_index(%p: !td.ptr<i32>, %from: i32, %to: i32) {
  %c16 = arith.constant 16 : i32
  %r = scf.for %k = %from to %to step %c16 iter_args(%offset = %from) -> i32 : i32 {
    td.scatter %p, %offset : !td.ptr<i32>
    %next = arith.addi %c16, %offset : i32
    scf.yield %next : i32
  }
  return
}

// Each increment is sign-extended on its own, so their total must not be taken in 32 bits.
// CHECK-LABEL: @pointers_advance_in_64_bits
// CHECK: scf.for %{{[^ ]*}} = %arg1 to %arg2 step %c16_i32 :
// CHECK: arith.divui
// CHECK: %[[DISTANCE:.*]] = arith.muli {{.*}} : tensor<4xi64>
// CHECK: %[[POINTERS:.*]] = td.add_ptr %arg0, %[[DISTANCE]]
// CHECK: td.scatter %[[POINTERS]]
// CHECK: }
// CHECK: arith.select
// CHECK: %[[FINAL:.*]] = td.add_ptr %arg0
// CHECK: return %[[FINAL]]
!pointers = tensor<4x!td.ptr<i32>>
func.func @pointers_advance_in_64_bits(%p: !pointers, %from: i32, %to: i32, %stride: i32) -> !pointers {
  %c16 = arith.constant 16 : i32
  %r = scf.for %k = %from to %to step %c16 iter_args(%q = %p) -> !pointers : i32 {
    %step = td.splat %stride : tensor<4xi32>
    td.scatter %q, %step : !pointers
    %next = td.add_ptr %q, %step : !pointers, tensor<4xi32>
    scf.yield %next : !pointers
  }
  return %r : !pointers
}

// CHECK-LABEL: @varying_increments_are_left_alone
// CHECK: scf.for {{.*}} -> (i32, i32)
func.func @varying_increments_are_left_alone(%from: i32, %to: i32) -> (i32, i32) {
  %c1 = arith.constant 1 : i32
  %r:2 = scf.for %k = %from to %to step %c1 iter_args(%sum = %from, %flip = %to) -> (i32, i32) : i32 {
    %0 = arith.addi %sum, %k : i32
    %1 = arith.subi %from, %flip : i32
    scf.yield %0, %1 : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}

// CHECK-LABEL: @tensor_moved_as_a_whole_carries_one_scalar
// CHECK: scf.for {{.*}} iter_args(%[[DISTANCE:.*]] = %c0_i64) -> (i64)
// CHECK: %[[ALL:.*]] = td.splat %[[DISTANCE]]
// CHECK: %[[POINTERS:.*]] = td.add_ptr %arg0, %[[ALL]]
// CHECK: td.scatter %[[POINTERS]]
// CHECK: arith.addi %[[DISTANCE]]
func.func @tensor_moved_as_a_whole_carries_one_scalar(%p: !pointers, %from: i32, %to: i32) -> !pointers {
  %r = scf.for %k = %from to %to step %to iter_args(%q = %p) -> !pointers : i32 {
    %step = td.splat %k : tensor<4xi32>
    td.scatter %q, %step : !pointers
    %next = td.add_ptr %q, %step : !pointers, tensor<4xi32>
    scf.yield %next : !pointers
  }
  return %r : !pointers
}
