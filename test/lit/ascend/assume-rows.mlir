// RUN: td-opt %s --td-ascend-assume-rows | FileCheck %s
!t = tensor<16x16xf32>

// Only the first read both feeds a dot and comes from a host descriptor.
// CHECK: ascend.unit_strides = array<i32: 2>
// CHECK: tile.read {{.*}} strides [%arg1, %c1_i64]
// CHECK: tile.read {{.*}} strides [%arg1, %arg1]
// CHECK: tile.read {{.*}} strides [%arg1, %arg3]
func.func @strides(%p: !td.ptr<f32>, %s: i64, %fed: i64 {tile.last_stride},
                   %added: i64 {tile.last_stride}, %on: i1, %pad: f32) -> !t {
  %x = tile.read %p if %on strides [%s, %fed] from [%s, %s] to [%s, %s] pad %pad : !t
  %y = tile.read %p if %on strides [%s, %s] from [%s, %s] to [%s, %s] pad %pad : !t
  %z = tile.read %p if %on strides [%s, %added] from [%s, %s] to [%s, %s] pad %pad : !t
  %r = td.dot %x, %y, %z : !t, !t -> !t
  return %r : !t
}
