// RUN: td-opt %s --td-find-runs --canonicalize | FileCheck %s
!ints = tensor<64xi32>
!pointers = tensor<64x!td.ptr<f32>>

// A run ends where the remainder starts again.
// CHECK-LABEL: @remainder_by_a_run_time_number
// CHECK-DAG: %[[ONES:.*]] = arith.constant dense<1> : tensor<64xi64>
// CHECK: %[[COLUMN:.*]] = arith.remsi %{{.*}}, %[[N:.*]] :
// CHECK: arith.subi %[[N]],
// CHECK: %[[RUNS:.*]] = tile.runs %{{.*}} steps %[[ONES]] lengths %{{.*}} axis 0
// CHECK: td.gather %[[RUNS]]
func.func @remainder_by_a_run_time_number(%base: !td.ptr<f32>, %n: i32) -> tensor<64xf32> {
  %i = td.range : !ints
  %ns = td.splat %n : !ints
  %column = arith.remsi %i, %ns : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %column : !pointers, !ints
  %x = td.gather %p : !pointers
  return %x : tensor<64xf32>
}

// CHECK-LABEL: @quotient_repeats_one_element
// CHECK-DAG: %[[ZEROS:.*]] = arith.constant dense<0> : tensor<64xi64>
// CHECK: tile.runs %{{.*}} steps %[[ZEROS]]
func.func @quotient_repeats_one_element(%base: !td.ptr<f32>, %n: i32) -> tensor<64xf32> {
  %i = td.range : !ints
  %ns = td.splat %n : !ints
  %row = arith.divsi %i, %ns : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %row : !pointers, !ints
  %x = td.gather %p : !pointers
  return %x : tensor<64xf32>
}

// Paged keys, read as [dim, token].
// CHECK-LABEL: @columns_from_a_table
// CHECK: tile.runs {{.*}} axis 0
func.func @columns_from_a_table(%starts: tensor<1x16x!td.ptr<f32>>) -> tensor<64x16xf32> {
  %i = td.range : !ints
  %column = td.reshape %i : !ints -> tensor<64x1xi32>
  %dims = td.broadcast %column : tensor<64x1xi32> -> tensor<64x16xi32>
  %bases = td.broadcast %starts : tensor<1x16x!td.ptr<f32>> -> tensor<64x16x!td.ptr<f32>>
  %p = td.add_ptr %bases, %dims : tensor<64x16x!td.ptr<f32>>, tensor<64x16xi32>
  %x = td.gather %p : tensor<64x16x!td.ptr<f32>>
  return %x : tensor<64x16xf32>
}

// CHECK-LABEL: @squares_do_not_advance_evenly
// CHECK-NOT: tile.runs
func.func @squares_do_not_advance_evenly(%base: !td.ptr<f32>) -> tensor<64xf32> {
  %i = td.range : !ints
  %square = arith.muli %i, %i : !ints
  %same = td.splat %base : !pointers
  %p = td.add_ptr %same, %square : !pointers, !ints
  %x = td.gather %p : !pointers
  return %x : tensor<64xf32>
}

// CHECK-LABEL: @a_loaded_mask_may_change_anywhere
// CHECK-NOT: tile.runs
func.func @a_loaded_mask_may_change_anywhere(%base: !td.ptr<f32>, %mask: tensor<64xi1>,
                                             %x: tensor<64xf32>) {
  %i = td.range : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %i : !pointers, !ints
  td.scatter %p, %x, %mask : !pointers
  return
}

// An embedding: the index stays the same for a run, so one element of it serves the address and
// the assert.
// CHECK-LABEL: @rows_from_a_loaded_index
// CHECK: %[[INDICES:.*]] = tile.runs {{.*}} {period = 256 : i64}
// CHECK: td.gather %[[INDICES]]
// CHECK: %[[CHECKED:.*]] = tile.runs {{.*}} : tensor<1024xi1>
// CHECK: td.assert %[[CHECKED]]
// CHECK: %[[ROWS:.*]] = tile.runs
// CHECK: td.gather %[[ROWS]]
func.func @rows_from_a_loaded_index(%ids: !td.ptr<i32>, %table: !td.ptr<f32>) -> tensor<1024xf32> {
  %i = td.range : tensor<1024xi32>
  %width = arith.constant dense<768> : tensor<1024xi32>
  %token = arith.divsi %i, %width : tensor<1024xi32>
  %column = arith.remsi %i, %width : tensor<1024xi32>
  %all_ids = td.splat %ids : tensor<1024x!td.ptr<i32>>
  %at = td.add_ptr %all_ids, %token : tensor<1024x!td.ptr<i32>>, tensor<1024xi32>
  %id = td.gather %at : tensor<1024x!td.ptr<i32>>
  %is_valid = arith.cmpi ult, %id, %width : tensor<1024xi32>
  td.assert %is_valid, "bad index" : tensor<1024xi1>
  %start = arith.muli %id, %width : tensor<1024xi32>
  %offset = arith.addi %start, %column : tensor<1024xi32>
  %tables = td.splat %table : tensor<1024x!td.ptr<f32>>
  %p = td.add_ptr %tables, %offset : tensor<1024x!td.ptr<f32>>, tensor<1024xi32>
  %x = td.gather %p : tensor<1024x!td.ptr<f32>>
  return %x : tensor<1024xf32>
}

// CHECK-LABEL: @a_function_of_many_operands
// CHECK-NOT: tile.runs
func.func @a_function_of_many_operands(%base: !td.ptr<f32>) -> tensor<64xf32> {
  %i = td.range : !ints
  %j = td.libm "f"(%i, %i, %i, %i, %i, %i) : !ints, !ints, !ints, !ints, !ints, !ints -> !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %j : !pointers, !ints
  %x = td.gather %p : !pointers
  return %x : tensor<64xf32>
}
