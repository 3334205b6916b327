// RUN: td-opt %s --td-hoist-scalars | FileCheck %s

// CHECK-LABEL: @only_safe_scalars_move
// CHECK: arith.muli
// CHECK: scf.for
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: td.gather
// CHECK-NEXT: td.splat
func.func @only_safe_scalars_move(%p: !td.ptr<i32>, %i: i32, %n: i32) {
  scf.for %k = %i to %n step %n : i32 {
    %product = arith.muli %i, %n : i32
    %may_trap = arith.divsi %n, %i : i32
    %loaded = td.gather %p : !td.ptr<i32>
    %tensor = td.splat %product : tensor<64xi32>
  }
  return
}
