// RUN: td-opt %s --td-import --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @pointers
tt.func @pointers(%p: !tt.ptr<f32>, %flag: i1, %x: f32) {
  // A true offset is 1, not -1.
  // CHECK-NEXT: %[[ONE:.*]] = arith.extui %arg1 : i1 to i32
  // CHECK-NEXT: %[[Q:.*]] = td.add_ptr %arg0, %[[ONE]]
  %q = tt.addptr %p, %flag : !tt.ptr<f32>, i1
  // CHECK-NEXT: td.gather %[[Q]], %arg1, %arg2
  %y = tt.load %q, %flag, %x : !tt.ptr<f32>
  // CHECK-NEXT: td.scatter %[[Q]], %arg2, %arg1
  tt.store %q, %x, %flag : !tt.ptr<f32>
  tt.return
}

// CHECK-LABEL: @atomics
tt.func @atomics(%p: !tt.ptr<f32>, %x: f32, %mask: i1, %lock: !tt.ptr<i32>, %i: i32) {
  // CHECK-NEXT: td.atomic add relaxed %arg0, %arg1, %arg2
  %0 = tt.atomic_rmw fadd, relaxed, gpu, %p, %x, %mask : (!tt.ptr<f32>, f32, i1) -> f32
  // CHECK-NEXT: td.atomic xchg acq_rel %arg3, %arg4
  %1 = tt.atomic_rmw exch, acq_rel, sys, %lock, %i : (!tt.ptr<i32>, i32) -> i32
  // CHECK-NEXT: td.atomic_cas acquire %arg3, %arg4
  %2 = tt.atomic_cas acquire, cta, %lock, %i, %1 : (!tt.ptr<i32>, i32, i32) -> i32
  // CHECK-NEXT: td.atomic xchg release %arg0, %arg1
  tt.atomic_store release, gpu, %p, %x : !tt.ptr<f32>
  // CHECK:      %[[BITS:.*]] = td.atomic or acquire
  // CHECK-NEXT: arith.bitcast %[[BITS]] : i32 to f32
  %3 = tt.atomic_load acquire, gpu, %p : (!tt.ptr<f32>) -> f32
  // CHECK:      scf.while
  // CHECK:        td.atomic or acquire
  %4 = tt.atomic_poll acquire, gpu, %lock, %i : !tt.ptr<i32>, i32 -> i1
  tt.return
}

// CHECK-LABEL: @descriptors
tt.func @descriptors(%p: !tt.ptr<f32>, %i: i32, %s: i64, %rows: tensor<4xi32>,
                     %unsigned: !tt.tensordesc<4xui32>, %signed: !tt.tensordesc<4xsi32>) {
  // CHECK-NEXT: %[[NAN:.*]] = arith.constant 0x7FC00000
  // CHECK-NEXT: %[[D:.*]] = td.make_desc %arg0, [%arg1, %arg1], [%arg2, %arg2] pad %[[NAN]]
  %d = tt.make_tensor_descriptor %p, [%i, %i], [%s, %s] {padding = 2 : i32} : <f32>, <1x8xf32>
  // CHECK-NEXT: td.load %[[D]][%arg1, %arg1]
  // CHECK-NEXT: td.reshape %{{.*}} : tensor<1x8xf32> -> tensor<8xf32>
  %row = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<1x8xf32> -> tensor<8xf32>
  // CHECK-NEXT: td.reshape %{{.*}} : tensor<8xf32> -> tensor<1x8xf32>
  // CHECK-NEXT: td.store %[[D]][%arg1, %arg1]
  tt.descriptor_store %d[%i, %i], %row : !tt.tensordesc<1x8xf32>, tensor<8xf32>
  // CHECK-NEXT: %[[ROWS:.*]] = td.load_rows %[[D]][%arg3, %arg1]
  %many = tt.descriptor_gather %d[%rows, %i] : (!tt.tensordesc<1x8xf32>, tensor<4xi32>, i32) -> tensor<4x8xf32>
  // CHECK-NEXT: td.store_rows %[[D]][%arg3, %arg1], %[[ROWS]]
  tt.descriptor_scatter %d[%rows, %i], %many : !tt.tensordesc<1x8xf32>, tensor<4xi32>, i32, tensor<4x8xf32>
  // CHECK-NEXT: td.store %arg4{{.*}} {combine = "umin"}
  tt.descriptor_reduce min, %unsigned[%i], %rows : !tt.tensordesc<4xui32>, tensor<4xi32>
  // CHECK-NEXT: td.store %arg5{{.*}} {combine = "min"}
  tt.descriptor_reduce min, %signed[%i], %rows : !tt.tensordesc<4xsi32>, tensor<4xi32>
  tt.return
}

// -----

tt.func @wrapping_increment(%d: !tt.tensordesc<4xui32>, %i: i32, %x: tensor<4xi32>) {
  // expected-error @+1 {{unsupported reduction}}
  tt.descriptor_reduce inc, %d[%i], %x : !tt.tensordesc<4xui32>, tensor<4xi32>
  tt.return
}
