// RUN: td-opt %s --split-input-file --td-amd-plan-accesses --td-amd-assign-layouts \
// RUN:   --td-amd-allocate-shared --td-amd-distribute --td-amd-expand-math --td-amd-cut-long-code \
// RUN:   | FileCheck %s

// Each thread has 256 exponentials. A piece finishes its own, and then a block begins.
// CHECK: amd.registers = 25{{[6-9]}}
// CHECK-LABEL: @long
// CHECK: llvm.inline_asm has_side_effects "", "v" %{{.*}} : (f32) -> ()
// CHECK: llvm.inline_asm has_side_effects "", "=s,0"
// CHECK: scf.if
// CHECK: llvm.amdgcn.exp2
func.func @long(%p: !td.ptr<f32>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 65536 : i64
  %on = arith.constant true
  %zero = arith.constant 0.0 : f32
  %x = tile.read %p if %on strides [%c1] from [%c0] to [%n] pad %zero : tensor<65536xf32>
  %y = math.exp %x : tensor<65536xf32>
  tile.write %p, %y if %on strides [%c1] from [%c0] to [%n] : tensor<65536xf32>
  return
}

// -----

// CHECK-NOT: amd.registers
// CHECK-LABEL: @short
// CHECK-NOT: scf.if
func.func @short(%p: !td.ptr<f32>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 4096 : i64
  %on = arith.constant true
  %zero = arith.constant 0.0 : f32
  %x = tile.read %p if %on strides [%c1] from [%c0] to [%n] pad %zero : tensor<4096xf32>
  %y = math.exp %x : tensor<4096xf32>
  tile.write %p, %y if %on strides [%c1] from [%c0] to [%n] : tensor<4096xf32>
  return
}
