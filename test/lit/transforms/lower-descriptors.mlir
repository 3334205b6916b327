// RUN: td-opt %s --td-lower-descriptors --canonicalize | FileCheck %s

// CHECK-LABEL: @both_ends_are_checked_in_64_bits
// CHECK: %[[SIZE:.*]] = arith.extsi %arg1
// CHECK: %[[OFFSET:.*]] = arith.extsi %arg3
// CHECK: %[[DISTANCE:.*]] = arith.muli %[[OFFSET]], %arg2 : i64
// CHECK: %[[LOWER:.*]] = arith.subi %c0_i64, %[[OFFSET]]
// CHECK: %[[UPPER:.*]] = arith.subi %[[SIZE]], %[[OFFSET]]
// CHECK: %[[ORIGIN:.*]] = td.add_ptr %arg0, %[[DISTANCE]]
// CHECK: tile.read %[[ORIGIN]] if %true strides [%arg2] from [%[[LOWER]]] to [%[[UPPER]]] pad %arg4
func.func @both_ends_are_checked_in_64_bits(%p: !td.ptr<f32>, %n: i32, %s: i64, %i: i32, %pad: f32) -> tensor<8xf32> {
  %d = td.make_desc %p, [%n], [%s] pad %pad : !td.desc<8xf32>
  %0 = td.load %d[%i] : !td.desc<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @unchecked_bounds_are_not_added
// CHECK: tile.write {{.*}} from [%c0_i64, %{{[0-9]+}}] to [%{{[0-9]+}}, %c8_i64] {combine = "add"}
func.func @unchecked_bounds_are_not_added(%p: !td.ptr<f32>, %n: i32, %s: i64, %i: i32, %v: tensor<2x8xf32>) {
  %d = td.make_desc %p, [%n, %n], [%s, %s] : !td.desc<2x8xf32>
  td.store %d[%i, %i], %v {unchecked_lower = array<i32: 0>, unchecked_upper = array<i32: 1>, combine = "add"} : !td.desc<2x8xf32>
  return
}

// CHECK-LABEL: @rows_become_masked_pointers
// CHECK-NOT: !td.desc
// CHECK: %[[ROWS:.*]] = td.gather %{{.*}}, %{{.*}}, %{{.*}} : tensor<4x8x!td.ptr<f32>>
// CHECK: td.scatter %{{.*}}, %[[ROWS]], %{{.*}} : tensor<4x8x!td.ptr<f32>>
func.func @rows_become_masked_pointers(%p: !td.ptr<f32>, %n: i32, %s: i64, %rows: tensor<4xi32>, %i: i32) {
  %d = td.make_desc %p, [%n, %n], [%s, %s] : !td.desc<1x8xf32>
  %0 = td.load_rows %d[%rows, %i] : !td.desc<1x8xf32>, tensor<4xi32> -> tensor<4x8xf32>
  td.store_rows %d[%rows, %n], %0 : !td.desc<1x8xf32>, tensor<4xi32>, tensor<4x8xf32>
  return
}

// CHECK-LABEL: @pointers_are_left_alone
// CHECK-NEXT: td.gather %arg0
func.func @pointers_are_left_alone(%p: tensor<4x!td.ptr<f32>>) -> tensor<4xf32> {
  %0 = td.gather %p : tensor<4x!td.ptr<f32>>
  return %0 : tensor<4xf32>
}
