// RUN: td-opt %s --td-ascend-vectorize | FileCheck %s

// CHECK-LABEL: @an_integer_sum_is_folded_in_halves
// CHECK: td.slice {{.*}} at [0, 0] {ascend.strips = array<i32: 1, 2>} {{.*}} -> tensor<1x32xi32>
// CHECK: td.slice {{.*}} at [0, 32]
// CHECK: arith.addi {{.*}} : tensor<1x32xi32>
// CHECK: td.reduce {{.*}} : tensor<1x32xi32>
func.func @an_integer_sum_is_folded_in_halves(%p: !td.ptr<i32>, %x: tensor<64xi32>) {
  %sum = td.reduce %x axis 0 {ascend.strips = array<i32: 1, 2>} : tensor<64xi32> -> i32 {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    td.yield %c : i32
  }
  td.scatter %p, %sum : !td.ptr<i32>
  return
}

// CHECK-LABEL: @a_scan_of_four_rows_takes_two_steps
// CHECK: arith.addf {{.*}} : tensor<1x192xf32>
// CHECK: arith.addf {{.*}} : tensor<1x128xf32>
// CHECK-NOT: td.scan
func.func @a_scan_of_four_rows_takes_two_steps(%p: tensor<4x64x!td.ptr<f32>>, %x: tensor<4x64xf32>) {
  %y = td.scan %x axis 0 : tensor<4x64xf32> -> tensor<4x64xf32> {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  td.scatter %p, %y : tensor<4x64x!td.ptr<f32>>
  return
}

// CHECK-LABEL: @an_address_keeps_its_division
// CHECK: %[[SHIFTED:.*]] = arith.shrui
// CHECK: %[[DIVIDED:.*]] = arith.divui
// CHECK: td.add_ptr %{{.*}}, %[[DIVIDED]]
// CHECK: td.scatter %{{.*}}, %[[SHIFTED]]
func.func @an_address_keeps_its_division(%p: tensor<64x!td.ptr<i32>>, %x: tensor<64xi32>) {
  %eight = arith.constant dense<8> : tensor<64xi32>
  %row = arith.divui %x, %eight : tensor<64xi32>
  %to = td.add_ptr %p, %row : tensor<64x!td.ptr<i32>>, tensor<64xi32>
  td.scatter %to, %row : tensor<64x!td.ptr<i32>>
  return
}

// CHECK-LABEL: @only_large_angles_take_the_long_way
// CHECK: td.reduce
// CHECK: scf.if
// CHECK-NOT: math.sin
func.func @only_large_angles_take_the_long_way(%p: tensor<64x!td.ptr<f32>>, %x: tensor<64xf32>) {
  %y = math.sin %x : tensor<64xf32>
  td.scatter %p, %y : tensor<64x!td.ptr<f32>>
  return
}

// CHECK-LABEL: @an_instruction_exists
// CHECK-NEXT: td.reduce {{.*}} : tensor<4096xf32>
func.func @an_instruction_exists(%p: !td.ptr<f32>, %x: tensor<4096xf32>) {
  %sum = td.reduce %x axis 0 : tensor<4096xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }
  td.scatter %p, %sum : !td.ptr<f32>
  return
}
