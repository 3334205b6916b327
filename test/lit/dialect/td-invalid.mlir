// RUN: td-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a pointer must point to a signless integer, a float or a pointer}}
func.func private @pointer_to_tensor(!td.ptr<tensor<4xf32>>)

// -----

// expected-error @below {{a descriptor has rank 1 to 5, not 6}}
func.func private @rank_six(!td.desc<1x1x1x1x1x4xf32>)

// -----

// expected-error @below {{block needs positive sizes}}
func.func private @empty_block(!td.desc<0x4xf32>)

// -----

// expected-error @below {{a descriptor holds signless integers or floats}}
func.func private @signed_block(!td.desc<4xsi32>)

// -----

// expected-error @below {{td.name of argument 0 must be a string}}
func.func private @numeric_name(i32 {td.name = 3})

// -----

// expected-error @below {{td.divisibility of argument 0 must be a positive integer}}
func.func private @zero_divisibility(i32 {td.divisibility = 0 : i32})

// -----

// expected-error @below {{td.version 2 is newer than version 1}}
module attributes {"td.version" = 2 : i32} {}  // Quoted, to reach the verifier.

// -----

// expected-error @below {{td.version must be a positive integer}}
module attributes {td.version = "one"} {}

// -----

func.func @fourth_axis() {
  // expected-error @below {{maximum value is 2}}
  %0 = td.program_id 3
  return
}

// -----

func.func @matrix_range() {
  // expected-error @below {{result must have rank 1}}
  %0 = td.range : tensor<2x2xi32>
  return
}

// -----

func.func @dynamic_size(%x: f32) {
  // expected-error @below {{static, non-empty tensor}}
  %0 = td.splat %x : tensor<?xf32>
  return
}

// -----

func.func @too_many_elements(%x: f32) {
  // expected-error @below {{static, non-empty tensor}}
  %0 = td.splat %x : tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @item_of_two(%x: tensor<2xf32>) {
  // expected-error @below {{exactly one element}}
  %0 = td.item %x : tensor<2xf32>
  return
}

// -----

func.func @broadcast_rank(%x: tensor<2xf32>) {
  // expected-error @below {{must keep the rank}}
  %0 = td.broadcast %x : tensor<2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @broadcast_size(%x: tensor<2xf32>) {
  // expected-error @below {{cannot grow axis 0 of size 2}}
  %0 = td.broadcast %x : tensor<2xf32> -> tensor<4xf32>
  return
}

// -----

func.func @reshape_count(%x: tensor<2xf32>) {
  // expected-error @below {{must keep the number of elements}}
  %0 = td.reshape %x : tensor<2xf32> -> tensor<3xf32>
  return
}

// -----

func.func @reshape_element(%x: tensor<2xf32>) {
  // expected-error @below {{same element type}}
  %0 = td.reshape %x : tensor<2xf32> -> tensor<2xi32>
  return
}

// -----

func.func @transpose_order(%x: tensor<2x3xf32>) {
  // expected-error @below {{order must name each source axis once}}
  %0 = td.transpose %x order [0, -1] : tensor<2x3xf32> -> tensor<3x2xf32>
  return
}

// -----

func.func @transpose_result(%x: tensor<2x3xf32>) {
  // expected-error @below {{result must be 'tensor<3x2xf32>'}}
  %0 = td.transpose %x order [1, 0] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @slice_offsets(%x: tensor<2x3xf32>) {
  // expected-error @below {{needs one offset and one result axis}}
  %0 = td.slice %x at [0] : tensor<2x3xf32> -> tensor<2x1xf32>
  return
}

// -----

func.func @slice_outside(%x: tensor<2x3xf32>) {
  // expected-error @below {{leaves the source along axis 1}}
  %0 = td.slice %x at [0, 2] : tensor<2x3xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @concat_axis(%x: tensor<2xf32>) {
  // expected-error @below {{axis -1 is outside rank 1}}
  %0 = td.concat %x, %x axis -1 : tensor<2xf32>, tensor<2xf32> -> tensor<4xf32>
  return
}

// -----

func.func @concat_shapes(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @below {{may differ only along axis 0}}
  %0 = td.concat %x, %y axis 0 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @concat_result(%x: tensor<2xf32>) {
  // expected-error @below {{result must be 'tensor<4xf32>'}}
  %0 = td.concat %x, %x axis 0 : tensor<2xf32>, tensor<2xf32> -> tensor<5xf32>
  return
}

// -----

func.func @take_result(%x: tensor<2xf32>, %i: tensor<5xi32>) {
  // expected-error @below {{result must be 'tensor<5xf32>'}}
  %0 = td.take %x[%i] axis 0 : tensor<2xf32>, tensor<5xi32> -> tensor<2xf32>
  return
}

// -----

func.func @histogram_rank(%x: tensor<2x2xi32>) {
  // expected-error @below {{must have rank 1}}
  %0 = td.histogram %x : tensor<2x2xi32> -> tensor<4xi32>
  return
}

// -----

func.func @offset_shape(%p: !td.ptr<f32>, %i: tensor<2xi32>) {
  // expected-error @below {{operands and results of one shape}}
  %0 = td.add_ptr %p, %i : !td.ptr<f32>, tensor<2xi32>
  return
}

// -----

func.func @cast_without_pointer(%i: i64) {
  // expected-error @below {{needs a pointer on one side}}
  %0 = td.ptr_cast %i : i64 -> i64
  return
}

// -----

func.func @fill_without_mask(%p: !td.ptr<f32>, %v: f32) {
  // expected-error @below {{mask and fill must be ('i1'), not ('f32')}}
  %0 = "td.gather"(%p, %v) : (!td.ptr<f32>, f32) -> f32
  return
}

// -----

func.func @scatter_value(%p: !td.ptr<f32>, %v: i32) {
  // expected-error @below {{value has the type that ptr points to}}
  "td.scatter"(%p, %v) : (!td.ptr<f32>, i32) -> ()
  return
}

// -----

func.func @scatter_mask(%p: !td.ptr<f32>, %v: f32, %m: tensor<2xi1>) {
  // expected-error @below {{mask is i1 in the shape of ptr}}
  "td.scatter"(%p, %v, %m) : (!td.ptr<f32>, f32, tensor<2xi1>) -> ()
  return
}

// -----

func.func @atomic_kind(%p: !td.ptr<f32>, %v: f32) {
  // expected-error @below {{one of add, and, or, xor}}
  %0 = td.atomic mul relaxed %p, %v : !td.ptr<f32>
  return
}

// -----

func.func @atomic_ordering(%p: !td.ptr<f32>, %v: f32) {
  // expected-error @below {{one of relaxed, acquire}}
  %0 = td.atomic_cas eventual %p, %v, %v : !td.ptr<f32>
  return
}

// -----

func.func @bitwise_floats(%p: !td.ptr<f32>, %v: f32) {
  // expected-error @below {{'and' needs integers}}
  %0 = td.atomic and relaxed %p, %v : !td.ptr<f32>
  return
}

// -----

func.func @missing_size(%p: !td.ptr<f32>, %n: i32, %s: i64) {
  // expected-error @below {{needs 2 sizes and strides}}
  %0 = td.make_desc %p, [%n], [%s, %s] : !td.desc<4x4xf32>
  return
}

// -----

func.func @narrow_stride(%p: !td.ptr<f32>, %n: i32) {
  // expected-error @below {{operands must be ('!td.ptr<f32>', 'i32', 'i64')}}
  %0 = "td.make_desc"(%p, %n, %n) : (!td.ptr<f32>, i32, i32) -> !td.desc<4xf32>
  return
}

// -----

func.func @offset_count(%d: !td.desc<4xf32>, %i: i32) {
  // expected-error @below {{needs 1 offsets, not 2}}
  %0 = td.load %d[%i, %i] : !td.desc<4xf32>
  return
}

// -----

func.func @unchecked_axis(%d: !td.desc<4xf32>, %i: i32) {
  // expected-error @below {{axis 1 is outside rank 1}}
  %0 = td.load %d[%i] {unchecked_upper = array<i32: 1>} : !td.desc<4xf32>
  return
}

// -----

func.func @load_result(%d: !td.desc<4xf32>, %i: i32) {
  // expected-error @below {{result is one block of desc}}
  %0 = "td.load"(%d, %i) : (!td.desc<4xf32>, i32) -> tensor<8xf32>
  return
}

// -----

func.func @store_combine(%d: !td.desc<4xf32>, %i: i32, %v: tensor<4xf32>) {
  // expected-error @below {{'umin' needs integers}}
  td.store %d[%i], %v {combine = "umin"} : !td.desc<4xf32>
  return
}

// -----

func.func @rows_block(%d: !td.desc<4xf32>, %i: i32, %r: tensor<2xi32>) {
  // expected-error @below {{needs a descriptor with a 1xN block}}
  %0 = td.load_rows %d[%r, %i] : !td.desc<4xf32>, tensor<2xi32> -> tensor<2x4xf32>
  return
}

// -----

func.func @rows_rank(%d: !td.desc<1x4xf32>, %i: i32, %r: tensor<2x1xi32>) {
  // expected-error @below {{rows must have rank 1}}
  %0 = td.load_rows %d[%r, %i] : !td.desc<1x4xf32>, tensor<2x1xi32> -> tensor<2x4xf32>
  return
}

// -----

func.func @rows_tile(%d: !td.desc<1x4xf32>, %i: i32, %r: tensor<2xi32>, %v: tensor<3x4xf32>) {
  // expected-error @below {{the tile must be 'tensor<2x4xf32>'}}
  td.store_rows %d[%r, %i], %v : !td.desc<1x4xf32>, tensor<2xi32>, tensor<3x4xf32>
  return
}

// -----

func.func @dot_rank(%x: tensor<2xf32>) {
  // expected-error @below {{all have rank 2 or all rank 3}}
  %0 = td.dot %x, %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @dot_kinds(%x: tensor<2x2xi8>, %c: tensor<2x2xf32>) {
  // expected-error @below {{cannot mix integers and floats}}
  %0 = td.dot %x, %x, %c : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_depth(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot multiply}}
  %0 = td.dot %x, %x, %x : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @dot_accumulator(%x: tensor<2x3xf32>, %a: tensor<2x2xf32>) {
  // expected-error @below {{the accumulator must be 'tensor<2x2xf32>'}}
  %0 = td.dot %a, %a, %x : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @reduce_axis(%x: tensor<2xf32>) {
  // expected-error @below {{axis 1 is outside rank 1}}
  %0 = td.reduce %x axis 1 : tensor<2xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @reduce_result(%x: tensor<2x3xf32>) {
  // expected-error @below {{results must be ('tensor<3xf32>')}}
  %0 = td.reduce %x axis 0 : tensor<2x3xf32> -> tensor<2xf32> {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @reduce_nothing() {
  // expected-error @below {{needs at least one source}}
  "td.reduce"() <{axis = 0 : i32}> ({
    td.yield
  }) : () -> ()
  return
}

// -----

func.func @scan_result(%x: tensor<2xf32>) {
  // expected-error @below {{results must be ('tensor<2xf32>')}}
  %0 = td.scan %x axis 0 : tensor<2xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @map_sources(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{needs sources of one shape}}
  %0 = td.map %x, %y : tensor<2xf32>, tensor<3xf32> -> tensor<2xf32> {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @map_arguments(%x: tensor<2xf32>) {
  // expected-error @below {{region arguments must be ('f32')}}
  %0 = td.map %x : tensor<2xf32> -> tensor<2xf32> {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @map_yield(%x: tensor<2xf32>) {
  // expected-error @below {{yielded values must be ('i32')}}
  %0 = td.map %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xi32> {
  ^bb0(%a: f32, %b: f32):
    td.yield %a : f32
  }
  return
}

// -----

func.func @map_terminator(%x: tensor<2xf32>) {
  // expected-error @below {{must end in td.yield}}
  %0 = td.map %x : tensor<2xf32> -> tensor<2xf32> {
  ^bb0(%a: f32):
    llvm.unreachable
  }
  return
}

// -----

func.func @tensor_in_region(%x: tensor<2xf32>) {
  // expected-error @below {{region may only compute on scalars}}
  %0 = td.map %x : tensor<2xf32> -> tensor<2xf32> {
  ^bb0(%a: f32):
    %twice = arith.addf %x, %x : tensor<2xf32>
    td.yield %a : f32
  }
  return
}

// -----

func.func @libm_shapes(%x: tensor<2xf32>, %y: f32) {
  // expected-error @below {{operands and results of one shape}}
  %0 = td.libm "hypot"(%x, %y) : tensor<2xf32>, f32 -> tensor<2xf32>
  return
}

// -----

func.func @libm_nothing() {
  // expected-error @below {{needs at least one argument}}
  %0 = "td.libm"() <{name = "j0"}> : () -> f32
  return
}

// -----

func.func @print_flags(%n: i32) {
  // expected-error @below {{one signedness flag for each argument}}
  td.print "n" signed [], %n : i32
  return
}

// -----

func.func @assert_number(%n: i32) {
  // expected-error @below {{must be 1-bit signless integer}}
  td.assert %n, "no" : i32
  return
}
