// RUN: td-opt %s --td-lower-descriptors --td-prove-bounds --canonicalize --td-split-loops \
// RUN:   --canonicalize | FileCheck %s
!tile = tensor<16xf32>

// CHECK-LABEL: @upper_bound_needs_a_tail
// CHECK: %[[SUM:.*]] = scf.for %{{.*}} = %c0_i32 to %[[END:[^ ]*]] step
// CHECK: tile.read {{.*}} from [%c0_i64] to [%c16_i64]
// CHECK: } {td.divisibility = 16 : i32, td.interior}
// CHECK: scf.for %{{.*}} = %[[END]] to %arg1 step %c16_i32 iter_args(%{{.*}} = %[[SUM]])
// CHECK: tile.read {{.*}} from [%c0_i64] to [%{{[0-9]+}}]
// CHECK-NOT: td.interior
// CHECK-NOT: scf.for
func.func @upper_bound_needs_a_tail(%p: !td.ptr<f32>, %n: i32, %s: i64, %zero: !tile) -> !tile {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %d = td.make_desc %p, [%n], [%s] : !td.desc<16xf32>
  %r = scf.for %k = %c0 to %n step %c16 iter_args(%sum = %zero) -> !tile : i32 {
    %0 = td.load %d[%k] : !td.desc<16xf32>
    %1 = arith.addf %sum, %0 : !tile
    scf.yield %1 : !tile
  }
  return %r : !tile
}

// CHECK-LABEL: @negative_offset_needs_a_head_too
// CHECK: scf.for
// CHECK: tile.write {{.*}} from [%{{[0-9]+}}] to [%{{[0-9]+}}]
// CHECK: scf.for
// CHECK: tile.write {{.*}} from [%c0_i64] to [%c16_i64]
// CHECK: td.interior
// CHECK: scf.for
// CHECK: tile.write {{.*}} from [%{{[0-9]+}}] to [%{{[0-9]+}}]
func.func @negative_offset_needs_a_head_too(%p: !td.ptr<f32>, %n: i32, %s: i64, %step: i32, %v: !tile) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %d = td.make_desc %p, [%n], [%s] : !td.desc<16xf32>
  scf.for %k = %c0 to %n step %step : i32 {
    %offset = arith.subi %k, %c3 : i32
    td.store %d[%offset], %v : !td.desc<16xf32>
  }
  return
}

// The select hides what its mask is true for, so the interior is where that is nowhere.
// CHECK-LABEL: @inverted_mask_needs_only_a_head
// CHECK: scf.for
// CHECK: arith.cmpi slt, {{.*}} : tensor<16xi32>
// CHECK: arith.select
// CHECK: scf.for %{{.*}} to %c4096_i32
// CHECK-NEXT: math.exp
// CHECK-NEXT: scf.yield
// CHECK-NEXT: td.interior
// CHECK-NEXT: return
func.func @inverted_mask_needs_only_a_head(%first: i32, %x: !tile) -> !tile {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c4096 = arith.constant 4096 : i32
  %hidden = arith.constant dense<0xFF800000> : !tile
  %lanes = td.range : tensor<16xi32>
  %limit = td.splat %first : tensor<16xi32>
  %r = scf.for %k = %c0 to %c4096 step %c16 iter_args(%y = %x) -> !tile : i32 {
    %start = td.splat %k : tensor<16xi32>
    %columns = arith.addi %start, %lanes : tensor<16xi32>
    %early = arith.cmpi slt, %columns, %limit : tensor<16xi32>
    %0 = arith.select %early, %hidden, %y : tensor<16xi1>, !tile
    %1 = math.exp %0 : !tile
    scf.yield %1 : !tile
  }
  return %r : !tile
}

// CHECK-LABEL: @only_the_inner_loop_is_split
// CHECK-COUNT-3: scf.for
// CHECK-NOT: scf.for
func.func @only_the_inner_loop_is_split(%p: !td.ptr<f32>, %n: i32, %s: i64, %v: tensor<16x16xf32>) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %d = td.make_desc %p, [%n, %n], [%s, %s] : !td.desc<16x16xf32>
  scf.for %i = %c0 to %n step %c16 : i32 {
    scf.for %j = %c0 to %n step %c16 : i32 {
      td.store %d[%i, %j], %v : !td.desc<16x16xf32>
    }
  }
  return
}

// CHECK-LABEL: @hopeless_and_unknown_bounds_are_left_alone
// CHECK-COUNT-2: scf.for
// CHECK-NOT: td.interior
// CHECK-NOT: scf.for
func.func @hopeless_and_unknown_bounds_are_left_alone(%p: !td.ptr<f32>, %q: !td.ptr<i32>, %n: i32, %s: i64, %v: !tile) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c15 = arith.constant 15 : i32
  %short = td.make_desc %p, [%c15], [%s] : !td.desc<16xf32>
  scf.for %k = %c0 to %n step %c1 : i32 {
    td.store %short[%k], %v : !td.desc<16xf32>
  }
  %d = td.make_desc %p, [%n], [%s] : !td.desc<16xf32>
  scf.for %k = %c0 to %n step %c1 : i32 {
    %offset = td.gather %q : !td.ptr<i32>
    td.store %d[%offset], %v : !td.desc<16xf32>
  }
  return
}

// CHECK-LABEL: @short_loop_is_left_alone
// CHECK: scf.for
// CHECK-NOT: scf.for
func.func @short_loop_is_left_alone(%p: !td.ptr<f32>, %first: i32, %n: i32, %s: i64, %v: !tile) {
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %d = td.make_desc %p, [%n], [%s] : !td.desc<16xf32>
  %end = arith.addi %first, %c32 : i32
  scf.for %k = %first to %end step %c16 : i32 {
    td.store %d[%k], %v : !td.desc<16xf32>
  }
  return
}

// CHECK-LABEL: @one_side_of_an_or_is_enough
// CHECK: scf.for
// CHECK-NEXT: math.exp
// CHECK-NEXT: scf.yield
// CHECK-NEXT: td.interior
func.func @one_side_of_an_or_is_enough(%n: i32, %always: tensor<16xi1>, %x: !tile, %hidden: !tile) -> !tile {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %lanes = td.range : tensor<16xi32>
  %limit = td.splat %n : tensor<16xi32>
  %r = scf.for %k = %c0 to %n step %c16 iter_args(%y = %x) -> !tile : i32 {
    %start = td.splat %k : tensor<16xi32>
    %columns = arith.addi %start, %lanes : tensor<16xi32>
    %real = arith.cmpi slt, %columns, %limit : tensor<16xi32>
    %visible = arith.ori %always, %real : tensor<16xi1>
    %0 = arith.select %visible, %y, %hidden : tensor<16xi1>, !tile
    %1 = math.exp %0 : !tile
    scf.yield %1 : !tile
  }
  return %r : !tile
}

// The furthest block alone decides where the interior ends.
// CHECK-LABEL: @unrolled_blocks_share_one_condition
// CHECK-NOT: arith.constant -15
// CHECK: arith.constant -31
// CHECK-NOT: arith.constant -15
// CHECK-COUNT-2: tile.write {{.*}} from [%c0_i64] to [%c16_i64]
// CHECK-NEXT: td.interior
func.func @unrolled_blocks_share_one_condition(%p: !td.ptr<f32>, %n: i32, %s: i64, %v: !tile) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %d = td.make_desc %p, [%n], [%s] : !td.desc<16xf32>
  scf.for %k = %c0 to %n step %c32 : i32 {
    %next = arith.addi %k, %c16 : i32
    td.store %d[%k], %v : !td.desc<16xf32>
    td.store %d[%next], %v : !td.desc<16xf32>
  }
  return
}
