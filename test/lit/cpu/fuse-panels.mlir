// RUN: td-opt %s --td-cpu-fuse-panels --set panel=16 | FileCheck %s
!tile = tensor<64x64xf32>

// CHECK-LABEL: @rows_go_through_both_dots
// CHECK: %[[ROWS:.*]] = arith.maxsi %{{.*}}, %arg3
// CHECK: %[[LIMIT:.*]] = arith.minsi %[[ROWS]],
// CHECK: %[[OUT:.*]] = tile.panels of 16 to %[[LIMIT]] -> tensor<64x64xf32> {
// CHECK-NEXT: td.dot {{.*}}cpu.panel_axis = 0
// CHECK-NEXT: math.exp {{.*}}cpu.panel_axis = 0
// CHECK-NEXT: %[[LAST:.*]] = td.dot {{.*}}cpu.panel_axis = 0
// CHECK-NEXT: tile.yield %[[LAST]] :
// CHECK: tile.write %arg1, %[[OUT]]
func.func @rows_go_through_both_dots(%x: !tile, %p: !td.ptr<f32>, %s: i64, %rows: i64, %on: i1) {
  %first = td.dot %x, %x, %x : !tile, !tile -> !tile
  %e = math.exp %first : !tile
  %second = td.dot %e, %x, %x : !tile, !tile -> !tile
  tile.write %p, %second if %on strides [%s, %s] from [%s, %s] to [%rows, %s] : !tile
  return
}

// CHECK-LABEL: @every_row_is_needed_by_a_sum
// CHECK: %[[ALL:.*]] = arith.constant 64 : i64
// CHECK: tile.panels of 16 to %[[ALL]]
// CHECK: tile.yield
// CHECK: td.reduce
func.func @every_row_is_needed_by_a_sum(%x: !tile) -> tensor<64xf32> {
  %first = td.dot %x, %x, %x : !tile, !tile -> !tile
  %second = td.dot %first, %x, %x : !tile, !tile -> !tile
  %sums = td.reduce %second axis 0 : !tile -> tensor<64xf32> {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return %sums : tensor<64xf32>
}

// CHECK-LABEL: @a_square_needs_rows_and_columns
// CHECK-NOT: tile.panels
func.func @a_square_needs_rows_and_columns(%x: !tile) -> !tile {
  %first = td.dot %x, %x, %x : !tile, !tile -> !tile
  %square = td.dot %first, %first, %x : !tile, !tile -> !tile
  return %square : !tile
}

// CHECK-LABEL: @transpose_only_what_is_written
// CHECK: tile.panels
// CHECK-NEXT: tile.copy
func.func @transpose_only_what_is_written(%x: !tile, %p: !td.ptr<f32>, %s: i64, %on: i1) {
  %copy = tile.copy %x {cpu.lanes = array<i32: 0>} : !tile
  tile.write %p, %copy if %on strides [%s, %s] from [%s, %s] to [%s, %s] : !tile
  return
}
