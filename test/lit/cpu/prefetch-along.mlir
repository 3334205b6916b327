// RUN: td-opt %s --td-cpu-bufferize --td-cpu-read-in-place --td-cpu-prefetch-along | FileCheck %s
!row = tensor<1024xf32>

// CHECK-LABEL: @the_exponentials_fetch_both_rows
// CHECK: %[[E:.*]] = math.exp
// CHECK: td.num_programs 0
// CHECK: %[[IN:.*]] = cpu.prefetch_along %[[E]],
// CHECK: %[[OUT:.*]] = cpu.prefetch_along %[[IN]],
// CHECK: cpu.store %[[OUT]]
// CHECK-NOT: cpu.prefetch_along
func.func @the_exponentials_fetch_both_rows(%from: !td.ptr<f32>, %to: !td.ptr<f32>, %s: i64, %on: i1,
                                            %pad: f32) {
  %c1 = arith.constant 1 : i64
  %program = td.program_id 0
  %source = td.add_ptr %from, %program : !td.ptr<f32>, i32
  %target = td.add_ptr %to, %program : !td.ptr<f32>, i32
  %x = tile.read %source if %on strides [%c1] from [%s] to [%s] pad %pad : !row
  %y = arith.negf %x : !row
  %e = math.exp %y : !row
  tile.write %target, %e if %on strides [%c1] from [%s] to [%s] : !row
  return
}

// The one loop loads and stores at once, so memory is never idle.
// CHECK-LABEL: @a_plain_copy
// CHECK-NOT: cpu.prefetch_along
func.func @a_plain_copy(%from: !td.ptr<f32>, %to: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %program = td.program_id 0
  %source = td.add_ptr %from, %program : !td.ptr<f32>, i32
  %x = tile.read %source if %on strides [%c1] from [%s] to [%s] pad %pad : !row
  tile.write %to, %x if %on strides [%c1] from [%s] to [%s] : !row
  return
}
