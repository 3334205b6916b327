// RUN: td-opt %s --td-amd-insert-barriers | FileCheck %s --implicit-check-not=td.barrier
// RUN: td-opt %s --td-ascend-order-memory | FileCheck %s --implicit-check-not=td.barrier
!p = !td.ptr<f32>

// CHECK-LABEL: @one_barrier_before_a_nest_serves_every_iteration
// CHECK-NEXT: td.scatter
// CHECK-NEXT: td.barrier
// CHECK-NEXT: scf.for
func.func @one_barrier_before_a_nest_serves_every_iteration(%p: !p, %x: f32, %n: i32) {
  td.scatter %p, %x : !p
  scf.for %i = %n to %n step %n : i32 {
    scf.for %j = %n to %n step %n : i32 {
      %y = td.gather %p : !p
    }
  }
  return
}

// The loop's own barrier orders the read after the write, unless the loop makes no iteration.
// CHECK-LABEL: @a_loop_may_be_skipped
// CHECK-NEXT: td.scatter
// CHECK-NEXT: scf.for
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather {{.*}} :
// CHECK-NEXT: }
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather
func.func @a_loop_may_be_skipped(%p: !p, %x: f32, %n: i32) {
  td.scatter %p, %x : !p
  scf.for %i = %n to %n step %n : i32 {
    td.barrier
    %y = td.gather %p : !p
  }
  %z = td.gather %p : !p
  return
}

// CHECK-LABEL: @a_barrier_in_a_branch_may_be_skipped
// CHECK: td.barrier
// CHECK: td.scatter
// CHECK-NEXT: td.barrier
func.func @a_barrier_in_a_branch_may_be_skipped(%p: !p, %x: f32, %n: i32, %c: i1) {
  scf.for %i = %n to %n step %n : i32 {
    scf.if %c {
      td.barrier
    }
    td.scatter %p, %x : !p
  }
  return
}

// CHECK-LABEL: @a_while_loop_ends_in_its_condition
// CHECK: td.barrier
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather
func.func @a_while_loop_ends_in_its_condition(%p: !p, %x: f32, %c: i1) {
  scf.while : () -> () {
    td.scatter %p, %x : !p
    scf.condition(%c)
  } do {
    scf.yield
  }
  %y = td.gather %p : !p
  return
}

// CHECK-LABEL: @other_parameters_need_no_order
func.func @other_parameters_need_no_order(%p: !p, %q: !p, %x: f32, %n: i32) {
  td.scatter %p, %x : !p
  scf.for %i = %n to %n step %n : i32 {
    %y = td.gather %q : !p
  }
  return
}
