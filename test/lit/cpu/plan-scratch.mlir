// RUN: td-opt %s --td-cpu-plan-scratch --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: cpu.scratch_bytes = 256
// CHECK-LABEL: @dead_buffer_is_reused
// CHECK-NOT: tile.alloc
func.func @dead_buffer_is_reused(%call: !llvm.ptr, %x: i32) {
  %first = tile.alloc 256 : !llvm.ptr
  llvm.store %x, %first : i32, !llvm.ptr
  %second = tile.alloc 100 : !llvm.ptr
  llvm.store %x, %second : i32, !llvm.ptr
  return
}

// -----

// CHECK: cpu.scratch_bytes = 356
// CHECK-LABEL: @next_trip_still_needs_it
func.func @next_trip_still_needs_it(%call: !llvm.ptr, %n: i32) {
  %outer = tile.alloc 256 : !llvm.ptr
  %inside = llvm.getelementptr %outer[4] : (!llvm.ptr) -> !llvm.ptr, i8
  scf.for %i = %n to %n step %n : i32 {
    %x = llvm.load %inside : !llvm.ptr -> i32
    %inner = tile.alloc 100 : !llvm.ptr
    llvm.store %x, %inner : i32, !llvm.ptr
  }
  return
}

// -----

// expected-error@+1 {{need 2147483648 bytes of scratch memory a thread; the limit is 1073741824}}
func.func @too_much(%call: !llvm.ptr) {
  %huge = tile.alloc 2147483648 : !llvm.ptr
  return
}
