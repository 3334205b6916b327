// RUN: td-opt %s --td-count-trips --canonicalize | FileCheck %s

// CHECK-LABEL: @an_unknown_end_may_wrap
// CHECK: %[[TRIPS:.*]] = arith.select
// CHECK: scf.for %[[TRIP:.*]] = %c0_i32 to %[[TRIPS]] step %c1_i32
// CHECK-NEXT: %[[INDEX:.*]] = arith.muli %[[TRIP]], %c64_i32
// CHECK-NEXT: td.scatter %arg0, %[[INDEX]]
func.func @an_unknown_end_may_wrap(%p: !td.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  scf.for %k = %c0 to %n step %c64 : i32 {
    td.scatter %p, %k : !td.ptr<i32>
  }
  return
}

// CHECK-LABEL: @a_known_end_decides
// CHECK: scf.for %{{.*}} = %arg1 to %c124_i8 step %c4_i8
// CHECK: scf.for %{{.*}} step %c1_i8
func.func @a_known_end_decides(%p: !td.ptr<i8>, %from: i8) {
  %c4 = arith.constant 4 : i8
  %safe = arith.constant 124 : i8
  %unsafe = arith.constant 125 : i8
  scf.for %k = %from to %safe step %c4 : i8 {
    td.scatter %p, %k : !td.ptr<i8>
  }
  scf.for %k = %from to %unsafe step %c4 : i8 {
    td.scatter %p, %k : !td.ptr<i8>
  }
  return
}

// CHECK-LABEL: @a_step_of_one_cannot_wrap
// CHECK-NEXT: arith.constant
// CHECK-NEXT: scf.for %{{.*}} = %arg1 to %arg2
func.func @a_step_of_one_cannot_wrap(%p: !td.ptr<i32>, %from: i32, %to: i32) {
  %c1 = arith.constant 1 : i32
  scf.for %k = %from to %to step %c1 : i32 {
    td.scatter %p, %k : !td.ptr<i32>
  }
  return
}
