// RUN: td-opt %s --td-ascend-order-memory | FileCheck %s
!t = tensor<8xf32>

// CHECK-LABEL: @read_after_write
// CHECK: td.scatter
// CHECK-NEXT: td.add_ptr
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather {{.*}} {volatile}
func.func @read_after_write(%p: !td.ptr<f32>, %x: f32, %i: i32) -> f32 {
  td.scatter %p, %x : !td.ptr<f32>
  %q = td.add_ptr %p, %i : !td.ptr<f32>, i32
  %y = td.gather %q : !td.ptr<f32>
  return %y : f32
}

// CHECK-LABEL: @write_after_the_last_trip
// CHECK: scf.for
// CHECK-NEXT: td.scatter
// CHECK-NEXT: td.barrier
func.func @write_after_the_last_trip(%p: !td.ptr<f32>, %x: f32, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    td.scatter %p, %x : !td.ptr<f32>
  }
  return
}

// An update in place, atomic adds, and another tensor.
// CHECK-LABEL: @no_order_needed
// CHECK-NOT: td.barrier
func.func @no_order_needed(%p: !td.ptr<f32>, %q: !td.ptr<f32>, %on: i1, %s: i64, %pad: f32) {
  %x = tile.read %p if %on strides [%s] from [%s] to [%s] pad %pad : !t
  %y = arith.mulf %x, %x : !t
  tile.write %p, %y if %on strides [%s] from [%s] to [%s] : !t
  tile.write %q, %y if %on strides [%s] from [%s] to [%s] {combine = "add"} : !t
  tile.write %q, %x if %on strides [%s] from [%s] to [%s] {combine = "add"} : !t
  return
}
