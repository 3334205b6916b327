// RUN: td-opt %s --td-ascend-split-dots | FileCheck %s
!h = tensor<16x16xf16>
!t = tensor<16x16xf32>

// CHECK-LABEL: @plain_sum_stays_and_its_start_is_added_last
// CHECK: %[[ZERO:.*]] = arith.constant {ascend.cube} dense<0.0
// CHECK: %[[SUM:.*]] = scf.for {{.*}} iter_args(%[[ACC:.*]] = %[[ZERO]])
// CHECK-NEXT: td.dot %{{.*}}, %{{.*}}, %[[ACC]] {ascend.resident}
// CHECK: %[[BACK:.*]] = tile.transfer %[[SUM]] to "vector"
// CHECK-NEXT: arith.addf %arg1, %[[BACK]]
func.func @plain_sum_stays_and_its_start_is_added_last(%a: !h, %bias: !t, %n: i32) -> !t {
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %bias) -> !t : i32 {
    %next = td.dot %a, %a, %acc : !h, !h -> !t
    scf.yield %next : !t
  }
  return %sum : !t
}

// CHECK-LABEL: @rescaled_sum_is_split
// CHECK: %[[FADED:.*]] = arith.mulf
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant
// CHECK-NEXT: %[[FRESH:.*]] = td.dot %{{.*}}, %{{.*}}, %[[ZERO]] :
// CHECK-NEXT: %[[BACK:.*]] = tile.transfer %[[FRESH]]
// CHECK-NEXT: arith.addf %[[FADED]], %[[BACK]]
func.func @rescaled_sum_is_split(%a: !h, %fade: !t, %n: i32) -> !t {
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %fade) -> !t : i32 {
    %faded = arith.mulf %acc, %fade : !t
    %next = td.dot %a, %a, %faded : !h, !h -> !t
    scf.yield %next : !t
  }
  return %sum : !t
}

!wide = tensor<256x256xf16>
!large = tensor<256x256xf32>
// CHECK-LABEL: @sum_larger_than_l0c_is_split
// CHECK-NOT: ascend.resident
// CHECK: arith.addf
// CHECK-NEXT: scf.yield
func.func @sum_larger_than_l0c_is_split(%a: !wide, %start: !large, %n: i32) -> !large {
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %start) -> !large : i32 {
    %next = td.dot %a, %a, %acc : !wide, !wide -> !large
    scf.yield %next : !large
  }
  return %sum : !large
}

!side = tensor<256x16xf16>
!top = tensor<16x64xf16>
!half = tensor<256x64xf32>
// Each sum takes the half of L0C that is not left to other dots.
// CHECK-LABEL: @sum_in_a_later_branch_takes_the_room_of_an_earlier_one
// CHECK: td.dot {{.*}} {ascend.resident}
// CHECK: td.dot %{{[a-z0-9_]+}}, %{{[a-z0-9_]+}}, %{{[a-z0-9_]+}} :
// CHECK: scf.if
// CHECK: td.dot {{.*}} {ascend.resident}
func.func @sum_in_a_later_branch_takes_the_room_of_an_earlier_one(
    %a: !side, %b: !top, %start: !half, %n: i32, %again: i1) -> (!half, !half) {
  %sums:2 = scf.for %i = %n to %n step %n iter_args(%x = %start, %y = %start) -> (!half, !half) : i32 {
    %stays = td.dot %a, %b, %x : !side, !top -> !half
    %has_no_room = td.dot %a, %b, %y : !side, !top -> !half
    scf.yield %stays, %has_no_room : !half, !half
  }
  %last = scf.if %again -> !half {
    %sum = scf.for %i = %n to %n step %n iter_args(%acc = %start) -> !half : i32 {
      %next = td.dot %a, %b, %acc : !side, !top -> !half
      scf.yield %next : !half
    }
    scf.yield %sum : !half
  } else {
    scf.yield %sums#0 : !half
  }
  return %last, %sums#1 : !half, !half
}

// CHECK-LABEL: @loop_without_a_dot
// CHECK-NOT: tile.transfer
func.func @loop_without_a_dot(%x: !t, %n: i32) -> !t {
  %same = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> !t : i32 {
    scf.yield %acc : !t
  }
  return %same : !t
}
