// RUN: td-opt %s --td-amd-prefetch | FileCheck %s
// RUN: td-opt %s --td-amd-prefetch --set stages=1 | FileCheck %s --check-prefix=OFF
// RUN: td-compile %S/Inputs/many-guarded-loads.mlir --target gfx942 --emit layouts -o %t
// OFF-NOT: td.stage
!tile = tensor<64xf32>

// The page's number is loaded early too, and the early stage has its own copy of the arithmetic.
// CHECK-LABEL: @through_a_table
// CHECK: %[[ENTRY:.*]] = td.add_ptr %arg1, %{{[a-z0-9]+}} : !td.ptr<i32>
// CHECK: %[[PAGE:.*]] = td.gather %[[ENTRY]] :
// CHECK: %[[ROW:.*]] = td.add_ptr %arg0, %[[PAGE]] : !td.ptr<f32>
// CHECK: %[[TILE:.*]] = tile.read %[[ROW]] {{.*}} {amd.early}
// CHECK-NOT: tile.read
// CHECK: arith.addf %{{.*}}, %[[TILE]] {td.stage = 1
// CHECK: } {td.peel}
func.func @through_a_table(%p: !td.ptr<f32>, %table: !td.ptr<i32>, %n: i64, %on: i1, %pad: f32,
                           %zeros: !tile) {
  %r = scf.for %i = %n to %n step %n iter_args(%sum = %zeros) -> !tile : i64 {
    %entry = td.add_ptr %table, %i : !td.ptr<i32>, i64
    %page = td.gather %entry : !td.ptr<i32>
    %row = td.add_ptr %p, %page : !td.ptr<f32>, i32
    %x = tile.read %row if %on strides [%n] from [%n] to [%n] pad %pad : !tile
    %next = arith.addf %sum, %x : !tile
    scf.yield %next : !tile
  }
  return
}

// CHECK-LABEL: @not_past_a_write
// CHECK-NOT: td.stage
func.func @not_past_a_write(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %n: i64, %on: i1, %pad: f32) {
  scf.for %i = %n to %n step %n : i64 {
    %x = tile.read %p if %on strides [%n] from [%n] to [%n] pad %pad : !tile
    tile.write %q, %x if %on strides [%n] from [%n] to [%n] : !tile
  }
  return
}

// CHECK-LABEL: @not_if_a_tile_gives_the_next_address
// CHECK-NOT: td.stage
func.func @not_if_a_tile_gives_the_next_address(%p: !td.ptr<i64>, %n: i64, %on: i1) {
  %r = scf.for %i = %n to %n step %n iter_args(%at = %n) -> i64 : i64 {
    %q = td.add_ptr %p, %at : !td.ptr<i64>, i64
    %x = tile.read %q if %on strides [%n] from [%n] to [%n] pad %n : tensor<1xi64>
    %next = td.item %x : tensor<1xi64>
    scf.yield %next : i64
  }
  return
}
