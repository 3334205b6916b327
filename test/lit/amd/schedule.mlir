// RUN: td-opt %s --td-amd-schedule | FileCheck %s
!tile = tensor<64xf32>

// CHECK-LABEL: @each_kind_moves
// CHECK: scf.for
// CHECK-NEXT: tile.read
// CHECK-NOT: amd.early
// CHECK-NEXT: tile.relayout
// CHECK-NEXT: tile.read {{.*}}amd.early
// CHECK-NEXT: math.exp
// CHECK-NEXT: td.reduce
// CHECK: arith.negf
// CHECK-NEXT: td.range
// CHECK-NEXT: arith.sitofp
// CHECK-NEXT: arith.mulf
func.func @each_kind_moves(%p: !td.ptr<f32>, %n: i64, %on: i1, %pad: f32, %first: !tile) {
  %r = scf.for %i = %n to %n step %n iter_args(%old = %first) -> !tile : i64 {
    %next = tile.read %p if %on strides [%n] from [%n] to [%n] pad %pad {amd.early} : !tile
    %stays = tile.read %p if %on strides [%n] from [%n] to [%n] pad %pad : !tile
    %index = td.range : tensor<64xi32>
    %slope = arith.sitofp %index : tensor<64xi32> to !tile
    %x = tile.relayout %old : !tile
    %y = math.exp %x : !tile
    %z = arith.negf %y : !tile
    %w = arith.mulf %z, %slope : !tile
    %sum = td.reduce %y axis 0 : !tile -> f32 {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      td.yield %c : f32
    }
    scf.yield %next : !tile
  }
  return
}
