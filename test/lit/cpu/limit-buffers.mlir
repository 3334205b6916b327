// RUN: td-opt %s --set cpu=avx2 --td-cpu-bufferize --td-cpu-limit-buffers | FileCheck %s
!row = tensor<4096xf32>

// CHECK-LABEL: @only_what_is_written
// CHECK: arith.maxsi %{{.*}}, %arg3
// CHECK: cpu.buffer {{.*}} live [
// CHECK: cpu.copy
// CHECK: arith.maxsi %{{.*}}, %arg3
// CHECK: cpu.buffer {{.*}} live [
// CHECK: cpu.store
func.func @only_what_is_written(%p: !td.ptr<f32>, %s: i64, %pad: f32, %n: i64, %on: i1) {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : !row
  %e = math.exp %x : !row
  tile.write %p, %e if %on strides [%s] from [%s] to [%n] : !row
  return
}

// CHECK-LABEL: @a_sum_needs_it_all
// CHECK-NOT: live
func.func @a_sum_needs_it_all(%p: !td.ptr<f32>, %s: i64, %pad: f32, %n: i64, %on: i1) -> f32 {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : !row
  tile.write %p, %x if %on strides [%s] from [%s] to [%n] : !row
  %total = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  return %total : f32
}
