// RUN: td-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a pointer cannot point to 'vector<4xf32>'}}
tt.func private @pointee(!tt.ptr<vector<4xf32>>)

// -----

// expected-error @+1 {{a descriptor's block cannot be 'f32'}}
tt.func private @block(!tt.tensordesc<f32>)

// -----

tt.func @result(%x: f32) -> i32 {
  // expected-error @+1 {{does not return the types that its function declares}}
  tt.return %x : f32
}

// -----

tt.func @advance(%p: !tt.ptr<tensor<4x4xf32>>, %i: i32) {
  // expected-error @+1 {{it has 1 operand(s) for each axis of its block}}
  %q = tt.advance %p, [%i] : <tensor<4x4xf32>>
  tt.return
}

// -----

tt.func @load(%p: !tt.ptr<f32>) {
  // expected-error @+1 {{result has the type that ptr points to}}
  %x = "tt.load"(%p) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> i32
  tt.return
}

// -----

tt.func @ordering(%p: !tt.ptr<i32>, %x: i32) {
  // expected-error @+1 {{sem}}
  %y = "tt.atomic_cas"(%p, %x, %x) <{scope = 1 : i32, sem = 9 : i32}> : (!tt.ptr<i32>, i32, i32) -> i32
  tt.return
}
