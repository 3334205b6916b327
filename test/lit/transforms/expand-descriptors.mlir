// RUN: td-opt %s --td-expand-descriptors --canonicalize | FileCheck %s

// CHECK-LABEL: @parameter_follows_the_abi
// CHECK-SAME: (%[[BASE:.*]]: !td.ptr<f32> {td.name = "d"}, %[[M:.*]]: i32, %[[N:.*]]: i32, %[[ROW:.*]]: i64, %[[COLUMN:.*]]: i64 {tile.last_stride}, %[[NAN:.*]]: i32, %{{.*}}: i32 {td.name = "i"})
// CHECK: %[[FLAG:.*]] = arith.cmpi ne, %[[NAN]]
// CHECK: %[[PAD:.*]] = arith.select %[[FLAG]]
// CHECK: td.make_desc %[[BASE]], [%[[M]], %[[N]]], [%[[ROW]], %[[COLUMN]]] pad %[[PAD]]
func.func @parameter_follows_the_abi(%d: !td.desc<2x4xf32> {td.name = "d"}, %i: i32 {td.name = "i"}) -> tensor<2x4xf32> {
  %0 = td.load %d[%i, %i] : !td.desc<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// Only what differs between the two descriptors is carried.
// CHECK-LABEL: @swapped_by_a_loop
// CHECK: scf.for {{.*}} -> (!td.ptr<f32>, !td.ptr<f32>)
// CHECK: td.make_desc
// CHECK: scf.yield %{{.*}} : !td.ptr<f32>, !td.ptr<f32>
func.func @swapped_by_a_loop(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %n: i32, %s: i64, %i: i32) {
  %a = td.make_desc %p, [%n], [%s] : !td.desc<4xf32>
  %b = td.make_desc %q, [%n], [%s] : !td.desc<4xf32>
  %c1 = arith.constant 1 : i32
  %r:2 = scf.for %k = %i to %n step %c1 iter_args(%from = %a, %to = %b) -> (!td.desc<4xf32>, !td.desc<4xf32>) : i32 {
    %0 = td.load %from[%k] : !td.desc<4xf32>
    td.store %to[%k], %0 : !td.desc<4xf32>
    scf.yield %to, %from : !td.desc<4xf32>, !td.desc<4xf32>
  }
  return
}

// CHECK-LABEL: @chosen_by_branch_and_select
// CHECK-DAG: %[[BASE:.*]] = arith.select %{{.*}} : !td.ptr<f32>
// CHECK-DAG: %[[PAD:.*]] = arith.select %{{.*}} : f32
// CHECK: td.make_desc %{{.*}} pad
// CHECK-NEXT: td.load
func.func @chosen_by_branch_and_select(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %n: i32, %s: i64, %pad: f32, %x: i1, %y: i1) -> tensor<4xf32> {
  %a = td.make_desc %p, [%n], [%s] : !td.desc<4xf32>
  %b = scf.if %x -> !td.desc<4xf32> {
    %0 = td.make_desc %q, [%n], [%s] pad %pad : !td.desc<4xf32>
    scf.yield %0 : !td.desc<4xf32>
  } else {
    scf.yield %a : !td.desc<4xf32>
  }
  %c = arith.select %y, %a, %b : !td.desc<4xf32>
  %0 = td.load %c[%n] : !td.desc<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @carried_by_a_while_loop
// CHECK: %[[BASE:.*]] = scf.while {{.*}} -> !td.ptr<i32>
// CHECK: td.make_desc %[[BASE]]
func.func @carried_by_a_while_loop(%p: !td.ptr<i32>, %n: i32, %s: i64, %flag: !td.ptr<i1>) -> tensor<4xi32> {
  %a = td.make_desc %p, [%n], [%s] : !td.desc<4xi32>
  %r = scf.while (%d = %a) : (!td.desc<4xi32>) -> !td.desc<4xi32> {
    %more = td.gather %flag {volatile} : !td.ptr<i1>
    scf.condition(%more) %d : !td.desc<4xi32>
  } do {
  ^bb0(%d: !td.desc<4xi32>):
    %q = td.add_ptr %p, %n : !td.ptr<i32>, i32
    %next = td.make_desc %q, [%n], [%s] : !td.desc<4xi32>
    scf.yield %next : !td.desc<4xi32>
  }
  %0 = td.load %r[%n] : !td.desc<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @local_descriptor_is_left_alone
// CHECK-NEXT: td.make_desc %arg0, [%arg1], [%arg2] : !td.desc<4xf32>
func.func @local_descriptor_is_left_alone(%p: !td.ptr<f32>, %n: i32, %s: i64) -> tensor<4xf32> {
  %d = td.make_desc %p, [%n], [%s] : !td.desc<4xf32>
  %0 = td.load %d[%n] : !td.desc<4xf32>
  return %0 : tensor<4xf32>
}
