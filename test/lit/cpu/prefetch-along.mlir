// RUN: td-opt %s --td-cpu-bufferize --td-cpu-plan-dots --td-cpu-read-in-place \
// RUN:   --td-cpu-prefetch-along | FileCheck %s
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
  %total = td.reduce %x axis 0 : !row -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  %e = math.exp %x : !row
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

// The next page is not known yet, so the dot looks ahead within this one.
// CHECK-LABEL: @a_page_fetches_its_later_rows
// CHECK: %[[PAGE:.*]] = td.add_ptr %arg0
// CHECK: %[[VIEW:.*]] = cpu.view
// CHECK: %[[DISTANCE:.*]] = arith.muli %arg2, %c24
// CHECK: td.add_ptr %[[PAGE]], %[[DISTANCE]]
// CHECK: %[[FETCHING:.*]] = cpu.prefetch_along %[[VIEW]]
// CHECK: cpu.dot %{{.*}}, %[[FETCHING]],
func.func @a_page_fetches_its_later_rows(%cache: !td.ptr<f32>, %table: !td.ptr<i32>, %s: i64,
                                         %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %x = arith.constant dense<1.0> : tensor<1x64xf32>
  scf.for %i = %s to %s step %s : i64 {
    %start = td.gather %table : !td.ptr<i32>
    %page = td.add_ptr %cache, %start : !td.ptr<f32>, i32
    %v = tile.read %page if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad
      : tensor<64x64xf32>
    %y = td.dot %x, %v, %x {cpu.streams = 1}
      : tensor<1x64xf32>, tensor<64x64xf32> -> tensor<1x64xf32>
  }
  return
}
