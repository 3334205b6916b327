// RUN: td-opt %s --td-cpu-bufferize --td-cpu-plan-dots --td-cpu-prefetch | FileCheck %s
// RUN: td-opt %s --td-cpu-bufferize --td-cpu-plan-dots --td-cpu-prefetch --set prefetch=0 \
// RUN:   | FileCheck %s --check-prefix=OFF
// OFF-NOT: cpu.prefetch
!tile = tensor<16x32xf32>

// CHECK-LABEL: @dot_fetches_the_next_block
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %{{.*}} step %[[STEP:[^ ]*]]
// CHECK: %[[NEXT:.*]] = arith.addi %[[I]], %[[STEP]]
// CHECK: td.add_ptr %arg0, %[[NEXT]]
// CHECK: %[[TOKEN:.*]] = cpu.prefetch{{.*}} rows [16] lines [2]
// CHECK: cpu.dot {{.*}} prefetching %[[TOKEN]]
func.func @dot_fetches_the_next_block(%p: !td.ptr<f32>, %n: i32, %s: i64, %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %one = arith.constant dense<1.0> : tensor<16x16xf32>
  scf.for %i = %n to %n step %n : i32 {
    %at = td.add_ptr %p, %i : !td.ptr<f32>, i32
    %b = tile.read %at if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : !tile
    %d = td.dot %one, %b, %b : tensor<16x16xf32>, !tile -> !tile
  }
  return
}

// CHECK-LABEL: @loaded_address_is_left_alone
// CHECK-NOT: cpu.prefetch
func.func @loaded_address_is_left_alone(%p: !td.ptr<f32>, %table: !td.ptr<i32>, %n: i32, %s: i64, %on: i1, %pad: f32) {
  %one = arith.constant dense<1.0> : tensor<16x16xf32>
  scf.for %i = %n to %n step %n : i32 {
    %page = td.gather %table : !td.ptr<i32>
    %at = td.add_ptr %p, %page : !td.ptr<f32>, i32
    %b = tile.read %at if %on strides [%s, %s] from [%s, %s] to [%s, %s] pad %pad : !tile
    %d = td.dot %one, %b, %b : tensor<16x16xf32>, !tile -> !tile
  }
  return
}
