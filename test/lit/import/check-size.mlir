// RUN: td-opt %s --td-check-size | FileCheck %s
// test/product/trust/test_limits.py generates a kernel beyond each limit.

// CHECK-LABEL: @usual
// CHECK-NEXT: scf.for
// CHECK-NEXT: scf.for
// CHECK-NEXT: td.store
func.func @usual(%d: !td.desc<16xf32>, %n: i32, %x: tensor<16xf32>) {
  scf.for %i = %n to %n step %n : i32 {
    scf.for %j = %i to %n step %n : i32 {
      td.store %d[%j], %x : !td.desc<16xf32>
    }
  }
  return
}
