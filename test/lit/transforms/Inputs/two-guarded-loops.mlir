// acc = 2 acc + w x over two runs of tiles x, whose i32 offsets may wrap around.
!tile = tensor<16x16xf32>
!offsets = tensor<16x16xi32>
func.func private @run(%x: !td.ptr<f32>, %w: !tile, %start: !tile, %from: i32, %to: i32,
                       %stride: i32) -> !tile {
  %c16 = arith.constant 16 : i32
  %twos = arith.constant dense<2> : !offsets
  %range = td.range : tensor<16xi32>
  %column = td.reshape %range : tensor<16xi32> -> tensor<16x1xi32>
  %row = td.reshape %range : tensor<16xi32> -> tensor<1x16xi32>
  %down = td.broadcast %column : tensor<16x1xi32> -> !offsets
  %across = td.broadcast %row : tensor<1x16xi32> -> !offsets
  %strides = td.splat %stride : !offsets
  %base = td.splat %x : tensor<16x16x!td.ptr<f32>>
  %end = scf.for %i = %from to %to step %c16 iter_args(%acc = %start) -> !tile : i32 {
    %top = td.splat %i : !offsets
    %rows = arith.addi %top, %down : !offsets
    %even = arith.muli %rows, %twos : !offsets
    %lines = arith.muli %even, %strides : !offsets
    %offsets = arith.addi %lines, %across : !offsets
    %pointers = td.add_ptr %base, %offsets : tensor<16x16x!td.ptr<f32>>, !offsets
    %tile = td.gather %pointers : tensor<16x16x!td.ptr<f32>>
    %twice = arith.addf %acc, %acc : !tile
    %next = td.dot %w, %tile, %twice : !tile, !tile -> !tile
    scf.yield %next : !tile
  }
  return %end : !tile
}

func.func @two_runs(%x: !td.ptr<f32>, %out: !td.desc<16x16xf32>, %middle: i32, %end: i32,
                    %first_stride: i32, %second_stride: i32) {
  %c0 = arith.constant 0 : i32
  %zeros = arith.constant dense<0.0> : !tile
  %ones = arith.constant dense<1.0> : !tile
  %half = func.call @run(%x, %ones, %zeros, %c0, %middle, %first_stride)
      : (!td.ptr<f32>, !tile, !tile, i32, i32, i32) -> !tile
  // BETWEEN
  %all = func.call @run(%x, %ones, %half, %middle, %end, %second_stride)
      : (!td.ptr<f32>, !tile, !tile, i32, i32, i32) -> !tile
  td.store %out[%c0, %c0], %all : !td.desc<16x16xf32>
  return
}
