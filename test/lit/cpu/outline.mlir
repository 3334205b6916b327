// RUN: td-opt %s --td-cpu-outline --set piece=1 | FileCheck %s
// RUN: td-opt %s --td-cpu-outline | FileCheck %s --check-prefix=USUAL

// USUAL-NOT: call @

// CHECK-LABEL: func.func @long(
// CHECK:      %[[FIRST:.*]] = call @long.1(%arg0) : (i32) -> i32
// CHECK-NEXT: call @long.2(%[[FIRST]], %arg0)
// CHECK:      %[[ENDED:.*]] = call @long.10(%arg1) : (!llvm.ptr) -> i1
// CHECK:      %[[FAILED:.*]] = arith.xori %[[ENDED]]
// CHECK-NEXT: scf.if %[[FAILED]]
// CHECK-NEXT: cpu.fails
// CHECK:      func.func @long.1(%arg0: i32) -> i32
// CHECK-NEXT: arith.constant 7
func.func @long(%x: i32, %fail: !llvm.ptr) {
  %c7 = arith.constant 7 : i32
  %1 = arith.muli %x, %c7 : i32
  %2 = arith.addi %1, %x : i32
  %3 = arith.addi %2, %x : i32
  %4 = arith.addi %3, %x : i32
  %5 = arith.addi %4, %x : i32
  %6 = arith.addi %5, %x : i32
  %7 = arith.addi %6, %x : i32
  %8 = arith.addi %7, %x : i32
  %9 = arith.addi %8, %c7 : i32
  llvm.call %fail() {cpu.fails} : !llvm.ptr, () -> ()
  return
}

// CHECK-LABEL: func.func @short(
// CHECK-NOT: call
func.func @short(%x: i32) {
  %1 = arith.addi %x, %x : i32
  %2 = arith.addi %1, %x : i32
  %3 = arith.addi %2, %x : i32
  return
}
