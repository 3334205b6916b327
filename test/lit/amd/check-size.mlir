// RUN: td-opt %s --td-expand-descriptors --td-lower-descriptors --td-amd-assign-layouts \
// RUN:   --td-amd-check-size --split-input-file --verify-diagnostics | FileCheck %s
// test/product/trust/test_limits.py has the kernels that are too large only as a thread's program.

// CHECK-LABEL: @large_tiles_are_fine
// CHECK: math.ctlz
func.func @large_tiles_are_fine(%d: !td.desc<131072xi32>, %at: i32) {
  %0 = td.range : tensor<131072xi32>
  %1 = math.ctlz %0 : tensor<131072xi32>
  td.store %d[%at], %1 : !td.desc<131072xi32>
  return
}

// -----

// A thread has 512 elements, and a function takes at least 8 ops.
!t = tensor<131072xf32>
func.func @many_functions(%d: !td.desc<131072xf32>, %at: i32) {
  %0 = td.load %d[%at] : !td.desc<131072xf32>
  %1 = math.exp %0 : !t
  %2 = math.exp %1 : !t
  %3 = math.exp %2 : !t
  %4 = math.exp %3 : !t
  %5 = math.exp %4 : !t
  %6 = math.exp %5 : !t
  %7 = math.exp %6 : !t
  %8 = math.exp %7 : !t
  %9 = math.exp %8 : !t
  %10 = math.exp %9 : !t
  %11 = math.exp %10 : !t
  %12 = math.exp %11 : !t
  %13 = math.exp %12 : !t
  %14 = math.exp %13 : !t
  %15 = math.exp %14 : !t
  %16 = math.exp %15 : !t
  %17 = math.exp %16 : !t
  %18 = math.exp %17 : !t
  %19 = math.exp %18 : !t
  %20 = math.exp %19 : !t
  %21 = math.exp %20 : !t
  %22 = math.exp %21 : !t
  %23 = math.exp %22 : !t
  %24 = math.exp %23 : !t
  %25 = math.exp %24 : !t
  %26 = math.exp %25 : !t
  %27 = math.exp %26 : !t
  %28 = math.exp %27 : !t
  %29 = math.exp %28 : !t
  %30 = math.exp %29 : !t
  %31 = math.exp %30 : !t
  // expected-error @+1 {{each thread would have more than 131072 ops}}
  %32 = math.exp %31 : !t
  td.store %d[%at], %32 : !td.desc<131072xf32>
  return
}
