// RUN: td-opt %s --td-ascend-interleave | FileCheck %s
!long = tensor<4096xf32>
!short = tensor<16xf32>

// CHECK-LABEL: @short_chain_is_dealt_out
// CHECK-NEXT: math.log {{.*}} : tensor<16xf32>
// CHECK-NEXT: math.exp {{.*}} : tensor<4096xf32>
// CHECK-NEXT: math.absf {{.*}} : tensor<16xf32>
// CHECK-NEXT: math.sqrt {{.*}} : tensor<4096xf32>
func.func @short_chain_is_dealt_out(%x: !long, %y: !short) -> (!long, !short) {
  %0 = math.exp %x : !long
  %1 = math.sqrt %0 : !long
  %2 = math.log %y : !short
  %3 = math.absf %2 : !short
  return %1, %3 : !long, !short
}

// CHECK-LABEL: @not_across_a_signal
// CHECK-NEXT: math.exp
// CHECK-NEXT: tile.send
// CHECK-NEXT: math.log
func.func @not_across_a_signal(%x: !long, %y: !short) -> (!long, !short) {
  %0 = math.exp %x : !long
  tile.send ring 2
  %1 = math.log %y : !short
  return %0, %1 : !long, !short
}
