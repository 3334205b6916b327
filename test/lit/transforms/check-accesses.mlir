// RUN: td-opt %s --td-check-accesses --set check=1 --canonicalize --cse | FileCheck %s
// RUN: td-opt %s --td-check-accesses | FileCheck %s --check-prefix=OFF
// OFF-NOT: td.assert

// Rows 1 and 2 of a 4x8 block, 16 elements apart: 24 elements from element 16 on.
// CHECK-LABEL: @a_block_is_checked_by_its_window
// CHECK-SAME: (%[[X:[^:]*]]: !td.ptr<f32> {td.name = "x"}, %[[START:.*]]: i64, %[[BYTES:.*]]: i64)
func.func @a_block_is_checked_by_its_window(%x: !td.ptr<f32> {td.name = "x"}) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %c16 = arith.constant 16 : i64
  %value = arith.constant dense<0.0> : tensor<4x8xf32>
  // CHECK: %[[FIRST:.*]] = td.add_ptr %[[X]], %c16_i64
  // CHECK: %[[ADDRESS:.*]] = td.ptr_cast %[[FIRST]]
  // CHECK: %[[ROOM:.*]] = arith.subi %[[BYTES]], %c96_i64
  // CHECK: %[[OFFSET:.*]] = arith.subi %[[ADDRESS]], %[[START]]
  // CHECK: arith.cmpi ule, %[[OFFSET]], %[[ROOM]]
  // CHECK: td.assert {{.*}}"store outside the buffer of 'x'"
  // CHECK-NEXT: tile.write
  tile.write %x, %value if %true strides [%c16, %c1] from [%c1, %c0] to [%c3, %c16] : tensor<4x8xf32>
  return
}

// CHECK-LABEL: @a_pointer_is_followed_through_loops
func.func @a_pointer_is_followed_through_loops(%x: !td.ptr<i32> {td.name = "x"},
                                               %y: !td.ptr<i32> {td.name = "y"}, %n: i32) {
  %c1 = arith.constant 1 : i32
  %end = scf.for %i = %c1 to %n step %c1 iter_args(%p = %y) -> !td.ptr<i32> : i32 {
    // CHECK: "store outside the buffer of 'y'"
    td.scatter %p, %i : !td.ptr<i32>
    %next = td.add_ptr %p, %c1 : !td.ptr<i32>, i32
    scf.yield %next : !td.ptr<i32>
  }
  // CHECK: "atomic update outside the buffer of 'y'"
  %old = td.atomic add relaxed %end, %n : !td.ptr<i32>
  return
}

// CHECK-LABEL: @swapped_pointers_may_be_in_either_buffer
func.func @swapped_pointers_may_be_in_either_buffer(%x: !td.ptr<i32> {td.name = "x"},
                                                    %y: !td.ptr<i32> {td.name = "y"}, %n: i32) {
  %c1 = arith.constant 1 : i32
  scf.for %i = %c1 to %n step %c1 iter_args(%p = %x, %q = %y) -> (!td.ptr<i32>, !td.ptr<i32>) : i32 {
    // CHECK: "store outside every buffer passed in"
    td.scatter %p, %i : !td.ptr<i32>
    scf.yield %q, %p : !td.ptr<i32>, !td.ptr<i32>
  }
  return
}

// CHECK-LABEL: @an_access_that_is_off_needs_no_check
func.func @an_access_that_is_off_needs_no_check(%x: !td.ptr<i32>, %n: i32) {
  %false = arith.constant false
  // CHECK: td.assert %true
  td.scatter %x, %n, %false : !td.ptr<i32>
  return
}
