// RUN: td-opt %s --td-cpu-place-scratch --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: cpu.scratch_bytes = 256
// CHECK-LABEL: @dead_buffer_is_reused
// CHECK-COUNT-2: cpu.offset = 0
func.func @dead_buffer_is_reused() {
  %zero = arith.constant dense<0> : tensor<64xi32>
  %first = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  cpu.store %zero into %first : tensor<64xi32>
  %second = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  cpu.store %zero into %second : tensor<64xi32>
  return
}

// -----

// CHECK: cpu.scratch_bytes = 512
// CHECK-LABEL: @an_expression_keeps_its_operands_alive
func.func @an_expression_keeps_its_operands_alive() {
  %first = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  %twice = arith.addi %first, %first : tensor<64xi32>
  %second = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  cpu.store %twice into %second : tensor<64xi32>
  return
}

// -----

// CHECK: cpu.scratch_bytes = 512
// CHECK-LABEL: @next_iteration_still_needs_it
func.func @next_iteration_still_needs_it(%n: i32) {
  %outer = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  scf.for %i = %n to %n step %n : i32 {
    cpu.store %outer into %outer : tensor<64xi32>
    %inner = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  }
  return
}

// -----

// expected-error@+1 {{need 2147483648 bytes of scratch memory a thread; the limit is 1073741824}}
func.func @too_much() {
  %huge = cpu.buffer bytes 2147483648 strides [4] lanes 0 : tensor<64xi32>
  return
}

// -----

// CHECK: cpu.scratch_bytes = 512
// CHECK-LABEL: @next_panel_still_needs_it
func.func @next_panel_still_needs_it(%n: i64) {
  %outer = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
  tile.panels of 32 to %n {
    cpu.store %outer into %outer : tensor<64xi32>
    %inner = cpu.buffer bytes 256 strides [4] lanes 0 : tensor<64xi32>
    tile.yield
  }
  return
}
