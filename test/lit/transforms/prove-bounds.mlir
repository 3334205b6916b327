// RUN: td-opt %s --td-lower-descriptors --td-prove-bounds --canonicalize | FileCheck %s

// CHECK-LABEL: @block_must_end_inside
// CHECK: scf.for
// CHECK: tile.read {{.*}} from [%c0_i64] to [%c16_i64]
// CHECK: tile.write {{.*}} from [%c0_i64] to [%{{[0-9]+}}]
func.func @block_must_end_inside(%p: !td.ptr<f32>, %aligned: i32 {td.divisibility = 16 : i32}, %any: i32, %s: i64) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %whole = td.make_desc %p, [%aligned], [%s] : !td.desc<16xf32>
  %ragged = td.make_desc %p, [%any], [%s] : !td.desc<16xf32>
  %n = arith.minsi %aligned, %any : i32
  scf.for %k = %c0 to %n step %c16 : i32 {
    %0 = td.load %whole[%k] : !td.desc<16xf32>
    td.store %ragged[%k], %0 : !td.desc<16xf32>
  }
  return
}

// CHECK-LABEL: @branch_conditions_count
// CHECK: scf.if
// CHECK: tile.write {{.*}} from [%c0_i64] to [%c1_i64]
// CHECK: else
// CHECK: tile.write {{.*}} from [%c0_i64] to [%{{[0-9]+}}]
func.func @branch_conditions_count(%p: !td.ptr<f32>, %n: i32, %s: i64, %v: tensor<1xf32>) {
  %d = td.make_desc %p, [%n], [%s] : !td.desc<1xf32>
  %row = td.program_id 0
  %inside = arith.cmpi slt, %row, %n : i32
  scf.if %inside {
    td.store %d[%row], %v : !td.desc<1xf32>
  } else {
    td.store %d[%row], %v : !td.desc<1xf32>
  }
  return
}

// CHECK-LABEL: @masks_true_false_and_open
// CHECK-DAG: %[[TRUE:.*]] = arith.constant dense<true>
// CHECK-DAG: %[[FALSE:.*]] = arith.constant dense<false>
// CHECK: %[[OPEN:.*]] = arith.cmpi slt
// CHECK: return %[[TRUE]], %[[FALSE]], %[[OPEN]]
func.func @masks_true_false_and_open() -> (tensor<8xi1>, tensor<8xi1>, tensor<8xi1>) {
  %lanes = td.range : tensor<8xi32>
  %c7 = arith.constant dense<7> : tensor<8xi32>
  %0 = arith.cmpi ule, %lanes, %c7 : tensor<8xi32>
  %1 = arith.cmpi sgt, %lanes, %c7 : tensor<8xi32>
  %2 = arith.cmpi slt, %lanes, %c7 : tensor<8xi32>
  return %0, %1, %2 : tensor<8xi1>, tensor<8xi1>, tensor<8xi1>
}

// start + 0..7 >= start is false where the sum wraps, which a multiple of 8 rules out.
// CHECK-LABEL: @wrap_around_is_respected
// CHECK: %[[TRUE:.*]] = arith.constant dense<true>
// CHECK: %[[OPEN:.*]] = arith.cmpi sge
// CHECK: return %[[OPEN]], %[[TRUE]]
func.func @wrap_around_is_respected(%any: i32) -> (tensor<8xi1>, tensor<8xi1>) {
  %lanes = td.range : tensor<8xi32>
  %c8 = arith.constant 8 : i32
  %aligned = arith.muli %any, %c8 : i32
  %a = td.splat %any : tensor<8xi32>
  %b = td.splat %aligned : tensor<8xi32>
  %from_a = arith.addi %a, %lanes : tensor<8xi32>
  %from_b = arith.addi %b, %lanes : tensor<8xi32>
  %0 = arith.cmpi sge, %from_a, %a : tensor<8xi32>
  %1 = arith.cmpi sge, %from_b, %b : tensor<8xi32>
  return %0, %1 : tensor<8xi1>, tensor<8xi1>
}

// A program id is never negative, but 128 times one can be.
// CHECK-LABEL: @division_and_remainder
// CHECK: %[[OPEN:.*]] = arith.cmpi sge
// CHECK: return %true, %true, %[[OPEN]]
func.func @division_and_remainder() -> (i1, i1, i1) {
  %c0 = arith.constant 0 : i32
  %c128 = arith.constant 128 : i32
  %id = td.program_id 0
  %quotient = arith.divsi %id, %c128 : i32
  %rounded = arith.muli %quotient, %c128 : i32
  %remainder = arith.remsi %id, %c128 : i32
  %product = arith.muli %id, %c128 : i32
  %0 = arith.cmpi sle, %rounded, %id : i32
  %1 = arith.cmpi ult, %remainder, %c128 : i32
  %2 = arith.cmpi sge, %product, %c0 : i32
  return %0, %1, %2 : i1, i1, i1
}
