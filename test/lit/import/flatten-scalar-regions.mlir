// RUN: td-opt %s --td-flatten-scalar-regions --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @branch_becomes_select
// CHECK:       ^bb0(%[[A:.*]]: i32, %[[B:.*]]: i32):
// CHECK-NEXT:  %[[LESS:.*]] = arith.cmpi slt
// CHECK-NEXT:  %[[SUM:.*]] = arith.addi
// CHECK-NEXT:  %[[EQUAL:.*]] = arith.cmpi eq
// CHECK-NEXT:  %[[HOLDS:.*]] = arith.ori %[[LESS]], %[[EQUAL]]
// CHECK-NEXT:  td.assert %[[HOLDS]]
// CHECK-NEXT:  %[[CHOSEN:.*]] = arith.select %[[LESS]], %[[SUM]], %[[A]]
// CHECK-NEXT:  td.yield %[[CHOSEN]]
func.func @branch_becomes_select(%x: tensor<8xi32>) {
  %total = td.reduce %x axis 0 : tensor<8xi32> -> i32 {
  ^bb0(%a: i32, %b: i32):
    %less = arith.cmpi slt, %a, %b : i32
    %chosen = scf.if %less -> i32 {
      %sum = arith.addi %a, %b : i32
      scf.yield %sum : i32
    } else {
      %equal = arith.cmpi eq, %a, %b : i32
      td.assert %equal, "holds only where this arm is taken" : i1
      scf.yield %a : i32
    }
    td.yield %chosen : i32
  }
  return
}

// -----

// CHECK-LABEL: @map_becomes_tensor_ops
// CHECK-NEXT:  %[[SCALE:.*]] = td.splat %arg1 : tensor<8xf32>
// CHECK-NEXT:  %[[SCALED:.*]] = arith.mulf %arg0, %[[SCALE]] : tensor<8xf32>
// CHECK-NEXT:  return %[[SCALED]]
func.func @map_becomes_tensor_ops(%x: tensor<8xf32>, %scale: f32) -> tensor<8xf32> {
  %y = td.map %x : tensor<8xf32> -> tensor<8xf32> {
  ^bb0(%a: f32):
    %scaled = arith.mulf %a, %scale : f32
    td.yield %scaled : f32
  }
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @branch_outside_is_left_alone
// CHECK-NEXT:  scf.if
func.func @branch_outside_is_left_alone(%c: i1) {
  scf.if %c {
    td.barrier
  }
  return
}

// -----

func.func @store_in_combiner(%x: tensor<8xf32>, %p: !td.ptr<f32>) {
  %total = td.reduce %x axis 0 : tensor<8xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    // expected-error @+1 {{unsupported op 'td.scatter' in a function of elements}}
    td.scatter %p, %a : !td.ptr<f32>
    td.yield %b : f32
  }
  return
}
