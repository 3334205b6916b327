// RUN: td-opt %s --td-ascend-bufferize | FileCheck %s
!p = tensor<16x16x!td.ptr<f32>>
!i = tensor<16x16xi32>

// The scalar unit walks each row from run to run.
// CHECK-LABEL: @rows
// CHECK: scf.while
// CHECK: "TLOAD" {{.*}} : memref<1x16xf32, "rows">
// CHECK: scf.while
// CHECK: "TSTORE" {{.*}} memref<1x16xf32, "rows">
func.func @rows(%base: !td.ptr<f32>) {
  %range = td.range : tensor<16xi32>
  %square = arith.muli %range, %range : tensor<16xi32>
  %start = td.reshape %square : tensor<16xi32> -> tensor<16x1xi32>
  %starts = td.broadcast %start : tensor<16x1xi32> -> !i
  %column = td.reshape %range : tensor<16xi32> -> tensor<1x16xi32>
  %columns = td.broadcast %column : tensor<1x16xi32> -> !i
  %offsets = arith.addi %starts, %columns : !i
  %bases = td.splat %base : !p
  %p = td.add_ptr %bases, %offsets : !p, !i
  %x = td.gather %p : !p
  td.scatter %p, %x : !p
  return
}

// A gather is loaded as its transpose. A scatter keeps its order, and so goes by element.
// CHECK-LABEL: @columns
// CHECK: "TLOAD" {{.*}} : memref<1x16xf32, "rows">
// CHECK: "TTRANS"
// CHECK-NOT: scf.while
// CHECK: tile.set
// CHECK: "TSTORE"
func.func @columns(%base: !td.ptr<f32>) {
  %range = td.range : tensor<16xi32>
  %square = arith.muli %range, %range : tensor<16xi32>
  %start = td.reshape %square : tensor<16xi32> -> tensor<1x16xi32>
  %starts = td.broadcast %start : tensor<1x16xi32> -> !i
  %row = td.reshape %range : tensor<16xi32> -> tensor<16x1xi32>
  %rows = td.broadcast %row : tensor<16x1xi32> -> !i
  %offsets = arith.addi %starts, %rows : !i
  %bases = td.splat %base : !p
  %p = td.add_ptr %bases, %offsets : !p, !i
  %x = td.gather %p : !p
  td.scatter %p, %x : !p
  return
}

// CHECK-LABEL: @strided_pointers_are_left_alone
// CHECK-NOT: scf.while
// CHECK-NOT: TLOAD
func.func @strided_pointers_are_left_alone(%base: !td.ptr<f32>) {
  %range = td.range : tensor<64xi32>
  %even = arith.addi %range, %range : tensor<64xi32>
  %bases = td.splat %base : tensor<64x!td.ptr<f32>>
  %p = td.add_ptr %bases, %even : tensor<64x!td.ptr<f32>>, tensor<64xi32>
  %x = td.gather %p : tensor<64x!td.ptr<f32>>
  td.scatter %p, %x : tensor<64x!td.ptr<f32>>
  return
}
