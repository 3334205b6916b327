// RUN: td-opt %s --td-cpu-pack-factors --set cpu=avx512bf16 | FileCheck %s
!half = tensor<16x16xbf16>
!tile = tensor<16x16xf32>

// The left factor's terms are neighbours already.
// CHECK-LABEL: @vector_factor_is_interleaved
// CHECK: %[[PAIRED:.*]] = tile.copy %arg1 {{.*}}cpu.packed = 0
// CHECK: td.dot %arg0, %[[PAIRED]]
func.func @vector_factor_is_interleaved(%a: !half, %b: !half, %c: !tile) -> !tile {
  %d = td.dot %a, %b, %c : !half, !half -> !tile
  return %d : !tile
}

// CHECK-LABEL: @computed_factor_needs_no_copy
// CHECK-NEXT: arith.truncf {{.*}}cpu.packed = 0
// CHECK-NEXT: td.dot
func.func @computed_factor_needs_no_copy(%a: !half, %c: !tile) -> !tile {
  %b = arith.truncf %c : !tile to !half
  %d = td.dot %a, %b, %c : !half, !half -> !tile
  return %d : !tile
}

// CHECK-LABEL: @f32_is_left_alone
// CHECK-NOT: cpu.packed
func.func @f32_is_left_alone(%c: !tile) -> !tile {
  %d = td.dot %c, %c, %c : !tile, !tile -> !tile
  return %d : !tile
}
