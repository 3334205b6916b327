// RUN: td-opt %s --split-input-file --td-pipeline-loops --verify-diagnostics | FileCheck %s

// A value that crosses two stages waits in two iter_args.
// CHECK-LABEL: @guarded
// CHECK: %[[COUNT:.*]] = arith.select
// CHECK: %[[TRIPS:.*]] = arith.extui %[[COUNT]] : i32 to i64
// CHECK: %[[DRAINED:.*]] = arith.addi %[[TRIPS]], %c2_i64
// CHECK: %[[IS_EMPTY:.*]] = arith.cmpi eq, %[[TRIPS]], %c0_i64
// CHECK: %[[END:.*]] = arith.select %[[IS_EMPTY]], %c0_i64{{.*}}, %[[DRAINED]]
// CHECK: scf.for %[[T:.*]] = %c0_i64{{.*}} to %[[END]] {{.*}} iter_args(%[[YOUNG:[^ ]*]] = {{.*}}, %[[OLD:[^ ]*]] =
// CHECK: %[[LIVE:.*]] = arith.cmpi ult, %[[T]], %[[TRIPS]]
// CHECK: %[[NEW:.*]] = scf.if %[[LIVE]]
// CHECK-NEXT: td.gather
// CHECK: %[[BEHIND:.*]] = arith.addi %[[T]], %c-2_i64
// CHECK: %[[LATE:.*]] = arith.cmpi ult, %[[BEHIND]], %[[TRIPS]]
// CHECK: scf.if %[[LATE]]
// CHECK-NEXT: td.scatter %arg1, %[[OLD]]
// CHECK: scf.yield %[[NEW]], %[[YOUNG]]
func.func @guarded(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %from: i32, %to: i32, %step: i32) {
  scf.for %i = %from to %to step %step : i32 {
    %x = td.gather %p : !td.ptr<f32>
    td.scatter %q, %x {td.stage = 2} : !td.ptr<f32>
  }
  return
}

// CHECK-LABEL: @peeled
// CHECK: %[[TRIPS:.*]] = arith.select
// CHECK: %[[END:.*]] = arith.addi %arg1, %[[TRIPS]]
// CHECK: %[[OFFSET:.*]] = arith.subi %c1_i64{{.*}}, %arg1
// CHECK: %[[ANY:.*]] = arith.cmpi ult, %c0_i64{{.*}}, %[[TRIPS]]
// CHECK: %[[FIRST:.*]] = tile.read %arg0 if %[[ANY]]
// CHECK: scf.for %[[COUNTER:.*]] = %arg1 to %[[END]] {{.*}} iter_args(%[[SUM:[^ ]*]] = %arg3, %[[TILE:[^ ]*]] = %[[FIRST]])
// CHECK-NEXT: %[[T:.*]] = arith.addi %[[COUNTER]], %[[OFFSET]]
// CHECK-NOT: scf.if
// CHECK: %[[MORE:.*]] = arith.cmpi ult, %[[T]], %[[TRIPS]]
// CHECK: %[[NEXT:.*]] = tile.read %arg0 if %[[MORE]]
// CHECK: %[[TOTAL:.*]] = arith.addf %[[SUM]], %[[TILE]]
// CHECK: scf.yield %[[TOTAL]], %[[NEXT]]
func.func @peeled(%p: !td.ptr<f32>, %n: i64, %pad: f32, %zeros: tensor<8xf32>) {
  %on = arith.constant true
  %r = scf.for %i = %n to %n step %n iter_args(%sum = %zeros) -> tensor<8xf32> : i64 {
    %x = tile.read %p if %on strides [%n] from [%n] to [%n] pad %pad : tensor<8xf32>
    %next = arith.addf %sum, %x {td.stage = 1} : tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  } {td.peel}
  return
}

// The zeros that stand in for an index can reach the arithmetic of its own stage.
// CHECK-LABEL: @blanks_that_nothing_reads
// CHECK: td.gather %arg0
// CHECK-NOT: td.ahead
// CHECK: td.gather {{.*}} : !td.ptr<f32>
// CHECK: } {td.ahead}
func.func @blanks_that_nothing_reads(%ids: !td.ptr<i32>, %p: !td.ptr<f32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %id = td.gather %ids : !td.ptr<i32>
    %q = td.add_ptr %p, %id : !td.ptr<f32>, i32
    %x = td.gather %q : !td.ptr<f32>
    td.scatter %p, %x {td.stage = 1} : !td.ptr<f32>
  } {td.peel}
  return
}

// Two iterations past the last of 2^32 - 1, the number of the iteration is 0 again.
// CHECK-LABEL: @far_ahead
// CHECK: scf.for
// CHECK: %[[BEFORE_END:.*]] = arith.cmpi ult, %[[T:[^,]*]],
// CHECK: %[[UNWRAPPED:.*]] = arith.cmpi uge, %[[T]], %c2_i32
// CHECK: %[[LIVE:.*]] = arith.andi %[[BEFORE_END]], %[[UNWRAPPED]]
// CHECK: scf.if %[[LIVE]]
func.func @far_ahead(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %from: i32, %to: i32, %step: i32) {
  scf.for %i = %from to %to step %step : i32 {
    %x = td.gather %p : !td.ptr<f32>
    td.scatter %q, %x {td.stage = 2} : !td.ptr<f32>
  } {td.peel}
  return
}

// CHECK-LABEL: @one_stage_stays
// CHECK-NEXT: scf.for %{{.*}} = %arg1 to %arg1 step %arg1
// CHECK-NEXT: td.scatter
func.func @one_stage_stays(%p: !td.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    td.scatter %p, %i : !td.ptr<i32>
  }
  return
}

// -----

func.func @backwards(%p: !td.ptr<i32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = td.gather %p {td.stage = 1} : !td.ptr<i32>
    // expected-error @below {{an op in stage 0 reads a value that stage 1 makes}}
    td.scatter %p, %x : !td.ptr<i32>
  }
  return
}
