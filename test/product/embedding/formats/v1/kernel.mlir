// out = 2 * in + bias, through a descriptor parameter and a masked pointer.
module attributes {td.version = 1 : i32} {
  func.func @scale(%in: !td.desc<16xf32> {td.name = "in"},
                   %out: !td.ptr<f32> {td.name = "out", td.divisibility = 16 : i32},
                   %count: i32 {td.name = "count"}, %bias: f32 {td.name = "bias"}) {
    %block = arith.constant 16 : i32
    %program = td.program_id 0
    %start = arith.muli %program, %block : i32
    %x = td.load %in[%start] : !td.desc<16xf32>
    %biases = td.splat %bias : tensor<16xf32>
    %twice = arith.addf %x, %x : tensor<16xf32>
    %y = arith.addf %twice, %biases : tensor<16xf32>

    %lanes = td.range : tensor<16xi32>
    %starts = td.splat %start : tensor<16xi32>
    %index = arith.addi %starts, %lanes : tensor<16xi32>
    %counts = td.splat %count : tensor<16xi32>
    %inside = arith.cmpi slt, %index, %counts : tensor<16xi32>
    %bases = td.splat %out : tensor<16x!td.ptr<f32>>
    %places = td.add_ptr %bases, %index : tensor<16x!td.ptr<f32>>, tensor<16xi32>
    td.scatter %places, %y, %inside : tensor<16x!td.ptr<f32>>
    return
  }
}
