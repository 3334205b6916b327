// RUN: td-opt %s --td-amd-plan-accesses | FileCheck %s
// RUN: td-opt %s --td-amd-plan-accesses --set wide-offsets=1 | FileCheck %s --check-prefix=WIDE
// RUN: td-opt %s --td-amd-plan-accesses --td-amd-check-spans | FileCheck %s --check-prefix=SPAN
// WIDE-NOT: amd.
!tile = tensor<16x64xf16>

// SPAN-LABEL: @constant_strides
// SPAN-NOT: td.assert
func.func @constant_strides(%p: !td.ptr<f16>, %on: i1, %pad: f16, %n: i64,
                            %even: i64 {td.divisibility = 16 : i32}) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c16 = arith.constant 16 : i64
  %c20 = arith.constant 20 : i64
  %c64 = arith.constant 64 : i64
  %far = arith.constant 1073741824 : i64
  // The hardware checks the rows.
  // CHECK: tile.read {{.*}} {amd.axis = 1 : i64, amd.range_axis = 0 : i64, amd.width = 8 : i64}
  %0 = tile.read %p if %on strides [%c64, %c1] from [%c0, %c0] to [%n, %even] pad %pad : !tile
  // It cannot if they overlap.
  // CHECK: tile.read {{.*}} {amd.axis = 1 : i64, amd.width = 8 : i64}
  %1 = tile.read %p if %on strides [%c16, %c1] from [%c0, %c0] to [%n, %c64] pad %pad : !tile
  // CHECK: tile.read {{.*}} amd.unsure, amd.width = 8
  %2 = tile.read %p if %on strides [%c64, %c1] from [%c0, %c0] to [%c16, %n] pad %pad : !tile
  // CHECK: tile.read {{.*}} amd.range_axis = 0 : i64, amd.width = 4
  %3 = tile.read %p if %on strides [%c64, %c1] from [%c0, %c0] to [%c16, %c20] pad %pad : !tile
  // Too far for a buffer.
  // CHECK: tile.read {{.*}} pad %arg2 : tensor
  %4 = tile.read %p if %on strides [%far, %c1] from [%c0, %c0] to [%c16, %c64] pad %pad : !tile
  return
}

// CHECK-LABEL: @strides_from_the_host
// CHECK: tile.read {{.*}} {amd.axis = 0 : i64, amd.unsure, amd.width = 8 : i64}
// SPAN-LABEL: @strides_from_the_host
// SPAN: td.assert %{{.*}}, "this block spans 2 GiB
// SPAN-NEXT: scf.for
// SPAN-NEXT: tile.read
func.func @strides_from_the_host(%p: !td.ptr<f16>, %on: i1, %pad: f16, %outer: i64, %inner: i64) {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  scf.for %i = %c0 to %outer step %c64 : i64 {
    %0 = tile.read %p if %on strides [%inner, %outer] from [%c0, %c0] to [%c64, %c64] pad %pad : !tile
  }
  return
}
