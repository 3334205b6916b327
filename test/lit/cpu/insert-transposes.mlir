// RUN: td-opt %s --td-cpu-insert-transposes | FileCheck %s
!tile = tensor<16x16xf32>

// CHECK-LABEL: @copy_is_made_outside_the_loop
// CHECK-NEXT: %[[COPY:.*]] = tile.copy %arg0 {cpu.lanes = array<i32: 0>}
// CHECK-NEXT: scf.for
// CHECK: %[[AGAIN:.*]] = arith.negf %[[COPY]]
// CHECK: math.exp %[[AGAIN]]
func.func @copy_is_made_outside_the_loop(%x: !tile, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %negated = arith.negf %x {cpu.fused} : !tile
    %e = math.exp %negated {cpu.lanes = array<i32: 0>} : !tile
  }
  return
}

// CHECK-LABEL: @single_elements_come_from_any_layout
// CHECK-NOT: tile.copy
func.func @single_elements_come_from_any_layout(%x: !tile) {
  %turned = td.transpose %x order [1, 0] : !tile -> !tile
  %product = td.dot %turned, %x, %x : !tile, !tile -> !tile
  return
}
