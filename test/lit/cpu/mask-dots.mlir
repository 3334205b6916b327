// RUN: td-opt %s --td-cpu-mask-dots | FileCheck %s
!tile = tensor<16x16xf32>
!mask = tensor<16x16xi1>

// CHECK-LABEL: @both_sides_of_a_mask
// CHECK: %[[MASK:.*]] = arith.cmpf
// CHECK: tile.masked_dot {{.*}}, %[[MASK]] masks "result"
// CHECK: tile.masked_dot {{.*}}, %[[MASK]] masks "lhs"
func.func @both_sides_of_a_mask(%x: !tile, %y: !tile) -> !tile {
  %hidden = arith.constant dense<0xFF800000> : !tile
  %scores = td.dot %x, %y, %x : !tile, !tile -> !tile
  %scaled = arith.mulf %scores, %y : !tile
  %mask = arith.cmpf olt, %x, %y : !tile
  %masked = arith.select %mask, %scaled, %hidden : !mask, !tile
  %weights = math.exp %masked : !tile
  %out = td.dot %weights, %y, %x : !tile, !tile -> !tile
  return %out : !tile
}

// CHECK-LABEL: @product_also_used_unmasked
// CHECK-NOT: tile.masked_dot
func.func @product_also_used_unmasked(%x: !tile, %mask: !mask) -> (!tile, !tile) {
  %zero = arith.constant dense<0.0> : !tile
  %product = td.dot %x, %x, %x : !tile, !tile -> !tile
  %masked = arith.select %mask, %product, %zero : !mask, !tile
  return %masked, %product : !tile, !tile
}

// CHECK-LABEL: @mask_is_not_known_yet
// CHECK-NOT: tile.masked_dot
func.func @mask_is_not_known_yet(%x: !tile, %flags: tensor<16x16x!td.ptr<i1>>) -> !tile {
  %zero = arith.constant dense<0.0> : !tile
  %product = td.dot %x, %x, %x : !tile, !tile -> !tile
  %mask = td.gather %flags : tensor<16x16x!td.ptr<i1>>
  %masked = arith.select %mask, %product, %zero : !mask, !tile
  return %masked : !tile
}
