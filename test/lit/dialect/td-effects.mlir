// MLIR's own passes understand td ops.
// RUN: td-opt %s --inline --loop-invariant-code-motion --cse | FileCheck %s

// CHECK-LABEL: @loads_merge_until_a_store
func.func @loads_merge_until_a_store(%d: !td.desc<4xf32>, %i: i32) -> tensor<4xf32> {
  // CHECK-NEXT: %[[X:.*]] = td.load
  // CHECK-NEXT: arith.addf %[[X]], %[[X]]
  // CHECK-NEXT: td.store
  // CHECK-NEXT: td.load
  %a = td.load %d[%i] : !td.desc<4xf32>
  %b = td.load %d[%i] : !td.desc<4xf32>
  %sum = arith.addf %a, %b : tensor<4xf32>
  td.store %d[%i], %sum : !td.desc<4xf32>
  %c = td.load %d[%i] : !td.desc<4xf32>
  return %c : tensor<4xf32>
}

// CHECK-LABEL: @only_plain_unused_reads_die
func.func @only_plain_unused_reads_die(%p: !td.ptr<i32>, %v: i32, %ok: i1) {
  // CHECK-NEXT: td.gather %arg0 {volatile}
  // CHECK-NEXT: td.atomic
  // CHECK-NEXT: td.assert
  // CHECK-NEXT: return
  %plain = td.gather %p : !td.ptr<i32>
  %polled = td.gather %p {volatile} : !td.ptr<i32>
  %old = td.atomic add relaxed %p, %v : !td.ptr<i32>
  td.assert %ok, "kept" : i1
  return
}

func.func private @bump(%d: !td.desc<4xi32>, %i: i32) {
  %range = td.range : tensor<4xi32>
  %old = td.load %d[%i] : !td.desc<4xi32>
  %new = arith.addi %old, %range : tensor<4xi32>
  td.store %d[%i], %new : !td.desc<4xi32>
  return
}

// CHECK-LABEL: @pure_ops_leave_loops
func.func @pure_ops_leave_loops(%d: !td.desc<4xi32>, %i: i32, %n: i32, %step: i32) {
  // CHECK-NEXT: td.range
  // CHECK-NEXT: scf.for
  // CHECK-NEXT: td.load
  scf.for %unused = %i to %n step %step : i32 {
    func.call @bump(%d, %i) : (!td.desc<4xi32>, i32) -> ()
  }
  return
}
