// RUN: td-opt %s --td-ascend-deal-programs | FileCheck %s

// A length from memory says less about the order of lengths than a program's own id.
// CHECK-LABEL: @by_id_rather_than_by_table
// CHECK-SAME: ascend.uneven_axis = 2
func.func @by_id_rather_than_by_table(%lengths: !td.ptr<i32>) {
  %one = arith.constant 1 : i32
  %x = td.program_id 0
  %z = td.program_id 2
  %own = td.add_ptr %lengths, %x : !td.ptr<i32>, i32
  %length = td.gather %own : !td.ptr<i32>
  scf.for %i = %z to %length step %one : i32 {
  }
  return
}

// CHECK-LABEL: @all_as_long
// CHECK-NOT: ascend.uneven_axis
func.func @all_as_long(%n: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %one to %n step %one : i32 {
  }
  return
}

// CHECK-LABEL: @waits_for_another
// CHECK-NOT: ascend.uneven_axis
func.func @waits_for_another(%flag: !td.ptr<i32>) {
  %one = arith.constant 1 : i32
  %x = td.program_id 0
  scf.while : () -> () {
    %seen = td.gather %flag {volatile} : !td.ptr<i32>
    %is_early = arith.cmpi slt, %seen, %x : i32
    scf.condition(%is_early)
  } do {
    scf.yield
  }
  scf.for %i = %one to %x step %one : i32 {
  }
  return
}
