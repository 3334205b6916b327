// RUN: td-opt %s --td-cpu-stream-dots --set cpu=avx2 | FileCheck %s
!tile = tensor<64x64xf32>
!row = tensor<1x64xf32>

// CHECK-LABEL: @one_row_streams_the_right_factor
// CHECK: td.dot {{.*}} {cpu.streams = 1 : i64}
func.func @one_row_streams_the_right_factor(%x: !row, %w: !tile) -> !row {
  %y = td.dot %x, %w, %x : !row, !tile -> !row
  return %y : !row
}

// CHECK-LABEL: @terms_side_by_side
// CHECK: td.dot {{.*}} {cpu.across = true, cpu.streams = 1 : i64}
func.func @terms_side_by_side(%x: !row, %stored: !tile) -> !row {
  %w = td.transpose %stored order [1, 0] : !tile -> !tile
  %y = td.dot %x, %w, %x : !row, !tile -> !row
  return %y : !row
}

// CHECK-LABEL: @few_rows_at_run_time
// CHECK: %[[MANY:.*]] = arith.cmpi sgt, %[[ROWS:.*]], %c4
// CHECK: scf.if %[[MANY]]
// CHECK-NOT: cpu.streams
// CHECK: } else {
// CHECK: %[[FEW:.*]] = tile.live %{{.*}} to %[[ROWS]] axis 0
// CHECK: td.dot %{{.*}}, %{{.*}}, %[[FEW]] {cpu.streams = 1 : i64}
func.func @few_rows_at_run_time(%x: !tile, %p: !td.ptr<f32>, %s: i64, %rows: i64, %on: i1,
                                %pad: f32) {
  %c = scf.for %i = %s to %rows step %s iter_args(%acc = %x) -> !tile : i64 {
    %w = tile.read %p if %on strides [%i, %s] from [%s, %s] to [%s, %s] pad %pad : !tile
    %next = td.dot %x, %w, %acc : !tile, !tile -> !tile
    scf.yield %next : !tile
  }
  tile.write %p, %c if %on strides [%s, %s] from [%s, %s] to [%rows, %s] : !tile
  return
}

// CHECK-LABEL: @a_square_reuses_both_factors
// CHECK-NOT: cpu.streams
func.func @a_square_reuses_both_factors(%x: !tile) -> !tile {
  %y = td.dot %x, %x, %x : !tile, !tile -> !tile
  return %y : !tile
}
