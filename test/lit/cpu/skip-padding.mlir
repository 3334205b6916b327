// RUN: td-opt %s --set cpu=avx2 --td-cpu-fuse-elementwise --td-cpu-bufferize \
// RUN:   --td-cpu-skip-padding | FileCheck %s
!row = tensor<4096xf32>

// CHECK-LABEL: @one_padding_gives_one_exponential
// CHECK: %[[E:.*]] = math.exp
// CHECK: arith.maxsi %{{.*}}, %arg2
// CHECK: %[[UNIFORM:.*]] = cpu.uniform_from %[[E]] at %{{.*}} axis 0
// CHECK: td.reduce %[[UNIFORM]]
func.func @one_padding_gives_one_exponential(%p: !td.ptr<f32>, %s: i64, %n: i64, %on: i1,
                                             %pad: f32) -> f32 {
  %x = tile.read %p if %on strides [%s] from [%s] to [%n] pad %pad : !row
  %e = math.exp %x : !row
  %total = td.reduce %e axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return %total : f32
}

// CHECK-LABEL: @an_index_goes_on_changing
// CHECK-NOT: cpu.uniform_from
func.func @an_index_goes_on_changing(%p: !td.ptr<f32>, %s: i64, %n: i64, %on: i1, %pad: f32) -> f32 {
  %x = tile.read %p if %on strides [%s] from [%s] to [%n] pad %pad : !row
  %i = td.range : tensor<4096xi32>
  %position = arith.sitofp %i : tensor<4096xi32> to !row
  %y = arith.addf %x, %position : !row
  %total = td.reduce %y axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return %total : f32
}
