// RUN: td-opt %s --td-check-language --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @odd_sizes_are_fine
// CHECK-NEXT:  td.range : tensor<7xi32>
func.func @odd_sizes_are_fine(%d: !td.desc<3x5xf8E5M2>, %p: !td.ptr<i1>) {
  %range = td.range : tensor<7xi32>
  return
}

// -----

tt.func @assembly(%x: f32) {
  // expected-error @+1 {{unsupported op 'tt.elementwise_inline_asm'}}
  %y = tt.elementwise_inline_asm "ex2.approx.f32 $0, $1;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : f32 -> f32
  tt.return
}

// -----

func.func @foreign_op(%x: i32) {
  // expected-error @+1 {{unsupported op 'llvm.add': it is no part of the kernel language}}
  %y = llvm.add %x, %x : i32
  return
}

// -----

func.func @atomic_on_a_bit(%p: !td.ptr<i1>, %x: i1) {
  // expected-error @+1 {{atomics work on i8 and wider}}
  %old = td.atomic or relaxed %p, %x : !td.ptr<i1>
  return
}

// -----

func.func @huge_tile() {
  // expected-error @+1 {{a tensor has at most 4194304 elements}}
  %x = arith.constant dense<0.0> : tensor<65536x65536xf32>
  return
}

// -----

// expected-error @+1 {{a tensor has at most 4194304 elements}}
tt.func @huge_block(%d: !tt.tensordesc<4294967296x4294967296xf32>) {
  tt.return
}

// -----

// expected-error @+1 {{a descriptor has at most 5 axes}}
tt.func @six_axes(%d: !tt.tensordesc<1x1x1x1x1x8xf32>) {
  tt.return
}

// -----

func.func @odd_integer() {
  // expected-error @+1 {{unsupported type i7: numbers are}}
  %x = arith.constant 1 : i7
  return
}

// -----

// expected-error @+1 {{unsupported type !tt.ptr<f8E4M3B11FNUZ>: numbers are}}
tt.func @odd_float(%p: !tt.ptr<f8E4M3B11FNUZ>) {
  tt.return
}

// -----

func.func @vector() {
  // expected-error @+1 {{unsupported type vector<4xf32>}}
  %x = arith.constant dense<0.0> : vector<4xf32>
  return
}

// -----

func.func @dynamic_shape() {
  // expected-error @+1 {{tensors have static shapes}}
  %x = ub.poison : tensor<?xf32>
  return
}

// -----

// expected-error @+1 {{parameter 0 is tensor<4xf32>, but a kernel takes numbers, pointers and descriptors}}
func.func @tensor_parameter(%x: tensor<4xf32>) {
  return
}

// -----

// expected-error @+1 {{a kernel returns nothing}}
func.func @result(%x: f32) -> f32 {
  return %x : f32
}
