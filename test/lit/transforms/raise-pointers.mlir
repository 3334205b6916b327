// RUN: td-opt %s --td-raise-pointers --canonicalize | FileCheck %s
!pointers = tensor<8x!td.ptr<f32>>
!indices = tensor<8xi32>
!tile = tensor<8xf32>

// The mask says nothing about negative offsets, so there is no lower bound.
// CHECK-LABEL: @upper_bound_and_padding_only
// CHECK: %[[OTHER:.*]] = arith.constant -1.0
// CHECK: %[[ORIGIN:.*]] = td.add_ptr %arg0, %c-2_i64
// CHECK-NEXT: tile.read %[[ORIGIN]] if %true strides [%c1_i64] from [%c0_i64] to [%c6_i64] pad %[[OTHER]]
func.func @upper_bound_and_padding_only(%p: !td.ptr<f32>) -> !tile {
  %c2 = arith.constant dense<2> : !indices
  %c4 = arith.constant dense<4> : !indices
  %other = arith.constant dense<-1.0> : !tile
  %lanes = td.range : !indices
  %offsets = arith.subi %lanes, %c2 : !indices
  %mask = arith.cmpi slt, %offsets, %c4 : !indices
  %base = td.splat %p : !pointers
  %pointers = td.add_ptr %base, %offsets : !pointers, !indices
  %0 = td.gather %pointers, %mask, %other : !pointers
  return %0 : !tile
}

// CHECK-LABEL: @offsets_that_may_wrap_are_guarded
// CHECK-NOT: tensor<8x!td.ptr<f32>>
// CHECK: %[[GUARD:.*]] = arith.cmpi sle, %{{.*}}, %c2147483640_i{{32|64}}
// CHECK: scf.if %[[GUARD]] {
// CHECK-NEXT: tile.write
// CHECK-NEXT: else
// CHECK: td.add_ptr {{.*}} : tensor<8x!td.ptr<f32>>
// CHECK: td.scatter {{.*}} {td.guarded}
// CHECK-NEXT: } {td.guarded}
func.func @offsets_that_may_wrap_are_guarded(%p: !td.ptr<f32>, %start: i32, %v: !tile) {
  %lanes = td.range : !indices
  %first = td.splat %start : !indices
  %offsets = arith.addi %first, %lanes : !indices
  %base = td.splat %p : !pointers
  %pointers = td.add_ptr %base, %offsets : !pointers, !indices
  td.scatter %pointers, %v : !pointers
  return
}

// CHECK-LABEL: @aligned_offsets_cannot_wrap
// CHECK-NOT: scf.if
// CHECK: tile.write {{.*}} {combine = "add"}
func.func @aligned_offsets_cannot_wrap(%p: !td.ptr<f32>, %start: i32 {td.divisibility = 8 : i32}, %v: !tile) {
  %lanes = td.range : !indices
  %first = td.splat %start : !indices
  %offsets = arith.addi %first, %lanes : !indices
  %base = td.splat %p : !pointers
  %pointers = td.add_ptr %base, %offsets : !pointers, !indices
  %0 = td.atomic add relaxed %pointers, %v : !pointers
  return
}

// CHECK-LABEL: @remainder_is_guarded
// CHECK: scf.if
// CHECK-NEXT: tile.read {{.*}} strides [%c1_i64]
// CHECK: else
// CHECK: arith.remsi {{.*}} : tensor<8xi32>
// CHECK: td.gather {{.*}} {td.at_edges, td.guarded}
func.func @remainder_is_guarded(%p: !td.ptr<f32>, %n: i32) -> !tile {
  %lanes = td.range : !indices
  %size = td.splat %n : !indices
  %offsets = arith.remsi %lanes, %size : !indices
  %base = td.splat %p : !pointers
  %pointers = td.add_ptr %base, %offsets : !pointers, !indices
  %0 = td.gather %pointers : !pointers
  return %0 : !tile
}

// CHECK-LABEL: @varying_other_is_selected
// CHECK: %[[READ:.*]] = tile.read %arg0 if %arg1 strides [%c0_i64]
// CHECK: arith.select %{{.*}}, %[[READ]], %arg2
func.func @varying_other_is_selected(%p: !td.ptr<f32>, %on: i1, %other: !tile) -> !tile {
  %pointers = td.splat %p : !pointers
  %mask = td.splat %on : tensor<8xi1>
  %0 = td.gather %pointers, %mask, %other : !pointers
  return %0 : !tile
}

// CHECK-LABEL: @irregular_accesses_are_left_alone
// CHECK-NOT: tile.
// CHECK: return
func.func @irregular_accesses_are_left_alone(%p: !td.ptr<f32>, %any: !indices, %v: !tile) -> !tile {
  %c3 = arith.constant dense<3> : !indices
  %lanes = td.range : !indices
  %base = td.splat %p : !pointers
  %regular = td.add_ptr %base, %lanes : !pointers, !indices
  %indirect = td.add_ptr %base, %any : !pointers, !indices
  td.scatter %indirect, %v : !pointers
  %cycle = arith.remsi %lanes, %c3 : !indices
  %cyclic = td.add_ptr %base, %cycle : !pointers, !indices
  td.scatter %cyclic, %v : !pointers
  %hole = arith.cmpi ne, %lanes, %c3 : !indices
  td.scatter %regular, %v, %hole : !pointers
  %polled = td.gather %regular {volatile} : !pointers
  %ordered = td.atomic add acq_rel %regular, %v : !pointers
  %old = td.atomic add relaxed %regular, %v : !pointers
  return %old : !tile
}

// Memory above the diagonal may not exist.
// CHECK-LABEL: @triangular_mask_is_left_alone
// CHECK-NOT: tile.
// CHECK: td.gather
func.func @triangular_mask_is_left_alone(%p: !td.ptr<f32>) -> tensor<8x8xf32> {
  %lanes = td.range : !indices
  %line = td.reshape %lanes : !indices -> tensor<1x8xi32>
  %columns = td.broadcast %line : tensor<1x8xi32> -> tensor<8x8xi32>
  %rows = td.transpose %columns order [1, 0] : tensor<8x8xi32> -> tensor<8x8xi32>
  %mask = arith.cmpi sle, %columns, %rows : tensor<8x8xi32>
  %base = td.splat %p : tensor<8x8x!td.ptr<f32>>
  %pointers = td.add_ptr %base, %columns : tensor<8x8x!td.ptr<f32>>, tensor<8x8xi32>
  %0 = td.gather %pointers, %mask : tensor<8x8x!td.ptr<f32>>
  return %0 : tensor<8x8xf32>
}

// CHECK-LABEL: @casts_must_keep_the_element_size
// CHECK: %[[BYTES:.*]] = td.ptr_cast %arg0 : !td.ptr<i1> -> !td.ptr<i8>
// CHECK: tile.read %[[BYTES]]
// CHECK: td.gather {{.*}} : tensor<8x!td.ptr<f32>>
func.func @casts_must_keep_the_element_size(%p: !td.ptr<i1>) -> (tensor<8xi8>, !tile) {
  %lanes = td.range : !indices
  %base = td.splat %p : tensor<8x!td.ptr<i1>>
  %flags = td.add_ptr %base, %lanes : tensor<8x!td.ptr<i1>>, !indices
  %bytes = td.ptr_cast %flags : tensor<8x!td.ptr<i1>> -> tensor<8x!td.ptr<i8>>
  %0 = td.gather %bytes : tensor<8x!td.ptr<i8>>
  %floats = td.ptr_cast %flags : tensor<8x!td.ptr<i1>> -> !pointers
  %1 = td.gather %floats : !pointers
  return %0, %1 : tensor<8xi8>, !tile
}
