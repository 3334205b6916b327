// RUN: td-opt %s --td-import --canonicalize | FileCheck %s
// RUN: td-opt %s --td-import --set block-pointers=masked --canonicalize \
// RUN:   | FileCheck %s --check-prefix=MASKED --implicit-check-not=desc

// CHECK-LABEL:  @loop_carries_only_the_offset
// CHECK:        scf.for {{.*}} iter_args(%[[ROW:.*]] = %c0_i32) -> (i32)
// CHECK-NEXT:     %[[D:.*]] = td.make_desc %arg0, [%arg1, %c8_i32], [%c8_i64, %c1_i64] pad
// CHECK-NEXT:     td.load %[[D]][%[[ROW]], %c0_i32] : !td.desc<4x8xf32>
// CHECK-NEXT:     %[[E:.*]] = td.make_desc %arg0, [%arg1, %c8_i32], [%c8_i64, %c1_i64] :
// CHECK-NEXT:     td.store %[[E]]{{.*}} {unchecked_lower = array<i32: 1>, unchecked_upper = array<i32: 1>}
// CHECK-NEXT:     arith.addi %[[ROW]], %c4_i32
// MASKED-LABEL: @loop_carries_only_the_offset
// MASKED:       arith.cmpi sge
// MASKED:       arith.cmpi slt
// MASKED:       td.gather %{{.*}}, %{{.*}}, %{{.*}} : tensor<4x8x!td.ptr<f32>>
// MASKED:       td.scatter %{{.*}}, %{{.*}}, %{{.*}} : tensor<4x8x!td.ptr<f32>>
tt.func @loop_carries_only_the_offset(%p: !tt.ptr<f32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %rows = arith.extsi %n : i32 to i64
  %first = tt.make_tensor_ptr %p, [%rows, %c8], [%c8, %c1], [%c0, %c0] {order = array<i32: 1, 0>} : <tensor<4x8xf32>>
  %last = scf.for %i = %c0 to %n step %c4 iter_args(%block = %first) -> !tt.ptr<tensor<4x8xf32>> : i32 {
    %x = tt.load %block {boundaryCheck = array<i32: 0, 1>, padding = 2 : i32} : !tt.ptr<tensor<4x8xf32>>
    tt.store %block, %x {boundaryCheck = array<i32: 0>} : !tt.ptr<tensor<4x8xf32>>
    %next = tt.advance %block, [%c4, %c0] : <tensor<4x8xf32>>
    scf.yield %next : !tt.ptr<tensor<4x8xf32>>
  }
  tt.return
}

// CHECK-LABEL: @wide_extent_is_clamped_not_wrapped
// CHECK-DAG:   arith.constant 2147483647 : i64
// CHECK:       arith.trunci
// CHECK:       %[[BASE:.*]] = arith.select %arg3, %arg0, %arg1 : !td.ptr<f32>
// CHECK:       td.make_desc %[[BASE]]
tt.func @wide_extent_is_clamped_not_wrapped(%p: !tt.ptr<f32>, %q: !tt.ptr<f32>, %n: i64, %c: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i64
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %a = tt.make_tensor_ptr %p, [%n], [%c1], [%c0] {order = array<i32: 0>} : <tensor<4xf32>>
  %b = tt.make_tensor_ptr %q, [%n], [%c1], [%c0] {order = array<i32: 0>} : <tensor<4xf32>>
  %chosen = arith.select %c, %a, %b : !tt.ptr<tensor<4xf32>>
  tt.store %chosen, %x {boundaryCheck = array<i32: 0>} : !tt.ptr<tensor<4xf32>>
  tt.return
}
