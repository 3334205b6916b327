// RUN: td-opt %s --td-flatten-scalar-regions --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @branch_becomes_select
// CHECK:       ^bb0(%[[A:.*]]: i32, %[[B:.*]]: i32):
// CHECK-NOT:   scf.if
// CHECK:       %[[LESS:.*]] = arith.cmpi slt
// CHECK:       %[[SUM:.*]] = arith.addi
// CHECK:       %[[OTHERS:.*]] = arith.xori %[[LESS]], %true
// CHECK:       %[[EQUAL:.*]] = arith.cmpi eq
// CHECK:       %[[IDLE:.*]] = arith.xori %[[OTHERS]], %true
// CHECK-NEXT:  %[[HOLDS:.*]] = arith.ori %[[IDLE]], %[[EQUAL]]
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
// CHECK:       %[[SCALE:.*]] = td.splat %arg1 : tensor<8xf32>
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

// CHECK-LABEL: @loop_in_a_map_runs_until_all_elements_leave
// CHECK:       scf.while
// CHECK:         %[[ANY:.*]] = td.reduce
// CHECK:         scf.condition(%[[ANY]])
// CHECK:       ^bb0(%[[ACTIVE:.*]]: tensor<8xi1>,
// CHECK:         td.gather %{{.*}}, %[[ACTIVE]] : tensor<8x!td.ptr<i32>>
func.func @loop_in_a_map_runs_until_all_elements_leave(%x: tensor<8xi32>, %p: !td.ptr<i32>) {
  %y = td.map %x : tensor<8xi32> -> tensor<8xi32> {
  ^bb0(%count: i32):
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %last = scf.for %i = %zero to %count step %one iter_args(%seen = %zero) -> i32 : i32 {
      %q = td.add_ptr %p, %i : !td.ptr<i32>, i32
      %next = td.gather %q : !td.ptr<i32>
      scf.yield %next : i32
    }
    td.yield %last : i32
  }
  return
}

// -----

// CHECK-LABEL: @load_in_a_combiner_folds_by_halves
// CHECK-NOT:   td.reduce
// CHECK:       td.gather {{.*}} : tensor<2x!td.ptr<i32>>
// CHECK:       td.concat
// CHECK-COUNT-2: td.gather {{.*}} : tensor<1x!td.ptr<i32>>
// CHECK:       td.item
func.func @load_in_a_combiner_folds_by_halves(%x: tensor<5xi32>, %table: !td.ptr<i32>) {
  %total = td.reduce %x axis 0 : tensor<5xi32> -> i32 {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    %p = td.add_ptr %table, %sum : !td.ptr<i32>, i32
    %entry = td.gather %p : !td.ptr<i32>
    td.yield %entry : i32
  }
  return
}

// -----

func.func @barrier_in_combiner(%x: tensor<8xf32>) {
  %total = td.reduce %x axis 0 : tensor<8xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    // expected-error @+1 {{unsupported op 'td.barrier' in a function of elements}}
    td.barrier
    td.yield %b : f32
  }
  return
}
