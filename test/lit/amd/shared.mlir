// RUN: td-opt %s --split-input-file --td-amd-allocate-shared --td-amd-insert-barriers \
// RUN:   --verify-diagnostics | FileCheck %s
!tile = tensor<64x64xf32>

// Each buffer's own barrier frees the other.
// CHECK-LABEL: @two_buffers_take_turns
// CHECK-SAME: amd.shared = 32768
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.relayout {{.*}}amd.shared = 0
// CHECK-NEXT: tile.relayout {{.*}}amd.shared = 16384
// CHECK-NOT: td.barrier
func.func @two_buffers_take_turns(%n: i32, %x: !tile) {
  scf.for %i = %n to %n step %n : i32 {
    %0 = tile.relayout %x : !tile
    %1 = tile.relayout %x : !tile
  }
  return
}

// CHECK-LABEL: @one_buffer_waits_for_its_readers
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.relayout
// CHECK-NEXT: td.barrier
func.func @one_buffer_waits_for_its_readers(%n: i32, %x: !tile) {
  scf.for %i = %n to %n step %n : i32 {
    %0 = tile.relayout %x : !tile
  }
  return
}

// CHECK-LABEL: @a_barrier_before_the_loop_serves_every_trip
// CHECK-NEXT: tile.relayout
// CHECK-NEXT: td.barrier
// CHECK-NEXT: scf.for
// CHECK-NOT: td.barrier
func.func @a_barrier_before_the_loop_serves_every_trip(%n: i32, %x: !tile) {
  %0 = tile.relayout %x : !tile
  scf.for %i = %n to %n step %n : i32 {
    %1 = tile.relayout %x : !tile
    %2 = tile.relayout %x : !tile
  }
  return
}

// CHECK-LABEL: @global_memory
// CHECK-NEXT: td.scatter
// CHECK-NEXT: td.gather %arg1
// CHECK-NEXT: td.add_ptr
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather
// CHECK-NEXT: td.atomic add relaxed
// CHECK-NEXT: td.atomic add relaxed
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.atomic add release
func.func @global_memory(%p: !td.ptr<i32>, %q: !td.ptr<i32>, %v: i32) {
  td.scatter %p, %v : !td.ptr<i32>
  %other = td.gather %q : !td.ptr<i32>
  %near = td.add_ptr %p, %v : !td.ptr<i32>, i32
  %same = td.gather %near : !td.ptr<i32>
  %0 = td.atomic add relaxed %q, %v : !td.ptr<i32>
  %1 = td.atomic add relaxed %q, %v : !td.ptr<i32>
  %2 = td.atomic add release %q, %v : !td.ptr<i32>
  return
}

// CHECK-LABEL: @a_branch_keeps_the_parameter
// CHECK: td.scatter
// CHECK-NEXT: td.gather %arg1
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather %arg0
func.func @a_branch_keeps_the_parameter(%p: !td.ptr<i32>, %q: !td.ptr<i32>, %v: i32, %c: i1) {
  %either = scf.if %c -> !td.ptr<i32> {
    scf.yield %p : !td.ptr<i32>
  } else {
    %near = td.add_ptr %p, %v : !td.ptr<i32>, i32
    scf.yield %near : !td.ptr<i32>
  }
  td.scatter %either, %v : !td.ptr<i32>
  %other = td.gather %q : !td.ptr<i32>
  %same = td.gather %p : !td.ptr<i32>
  return
}

// The second acquire has nothing after it but a buffer, which it does not order.
// CHECK-LABEL: @an_acquire_comes_before_any_later_access
// CHECK-NEXT: td.atomic add acquire
// CHECK-NEXT: td.barrier
// CHECK-NEXT: td.gather
// CHECK-NEXT: td.atomic add acquire
// CHECK-NEXT: tile.relayout
func.func @an_acquire_comes_before_any_later_access(%p: !td.ptr<i32>, %q: !td.ptr<i32>, %v: i32, %x: !tile) {
  %0 = td.atomic add acquire %p, %v : !td.ptr<i32>
  %1 = td.gather %q : !td.ptr<i32>
  %2 = td.atomic add acquire %p, %v : !td.ptr<i32>
  %3 = tile.relayout %x : !tile
  return
}

// -----

func.func @too_large(%x: tensor<256x128xf32>) {
  // expected-error @below {{needs 131072 bytes of LDS to pass between threads, but 65536 are}}
  %0 = tile.relayout %x : tensor<256x128xf32>
  return
}
