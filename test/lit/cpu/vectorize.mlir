// RUN: td-opt %s --split-input-file --set cpu=avx2 --td-cpu-bufferize --td-cpu-plan-dots \
// RUN:   --td-cpu-prefetch --td-cpu-prefetch-along --td-cpu-place-scratch --td-cpu-vectorize --canonicalize --cse \
// RUN:   | FileCheck %s

// An edge: the comparison of indices and the select are done in registers, eight lanes at a time.
// CHECK-LABEL: @td_kernel_main
// CHECK: %[[LANES:.*]] = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi32>
// CHECK: scf.for %[[I:.*]] = %c0_i64 to %c64_i64 step %c8_i64
// CHECK:   %[[FIRST:.*]] = arith.trunci %[[I]]
// CHECK:   %[[SPLAT:.*]] = vector.broadcast %[[FIRST]]
// CHECK:   %[[INDEX:.*]] = arith.addi %[[SPLAT]], %[[LANES]]
// CHECK:   %[[VISIBLE:.*]] = arith.cmpi slt, %[[INDEX]]
// CHECK:   %[[X:.*]] = arith.select %[[VISIBLE]], {{.*}} : vector<8xi1>, vector<8xf32>
// CHECK:   llvm.store %[[X]]
// CHECK-NOT: scf.for
func.func @edge(%p: !td.ptr<f32>, %length: i32, %x: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %hidden = arith.constant dense<0xFF800000> : tensor<64xf32>
  %index = td.range : tensor<64xi32>
  %limit = td.splat %length : tensor<64xi32>
  %xs = td.splat %x : tensor<64xf32>
  %visible = arith.cmpi slt, %index, %limit {cpu.fused} : tensor<64xi32>
  %masked = arith.select %visible, %xs, %hidden {cpu.fused} : tensor<64xi1>, tensor<64xf32>
  tile.write %p, %masked if %true strides [%c1] from [%c0] to [%c64] : tensor<64xf32>
  return
}

// -----

// Twelve accumulators, two vectors and a broadcast fill AVX2's sixteen registers.
// CHECK-LABEL: @td_kernel_main
// CHECK: %{{.*}}:12 = scf.for {{.*}} to %c511_i64
// CHECK-COUNT-12: llvm.intr.fmuladd{{.*}}vector<8xf32>
// CHECK-NEXT: scf.yield
func.func @register_block(%p: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %zero = arith.constant dense<0.0> : tensor<600x16xf32>
  %a = tile.read %p if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : tensor<600x511xf32>
  %b = tile.read %p if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : tensor<511x16xf32>
  %c = td.dot %a, %b, %zero : tensor<600x511xf32>, tensor<511x16xf32> -> tensor<600x16xf32>
  tile.write %p, %c if %on strides [%s, %c1] from [%s, %s] to [%s, %s] : tensor<600x16xf32>
  return
}

// -----

// A dot issues its prefetches in its innermost loop.
// CHECK-LABEL: @td_kernel_main
// CHECK: %{{.*}}:{{[0-9]+}} = scf.for {{.*}} to %c16_i64 step %c4_i64
// CHECK-NOT: scf.for
// CHECK:   llvm.intr.prefetch
// CHECK-NOT: scf.for
// CHECK:   llvm.intr.fmuladd
func.func @accumulate(%p: !td.ptr<f32>, %from: i32, %n: i32, %s: i64, %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %zero = arith.constant dense<0.0> : tensor<16x16xf32>
  %sum = scf.for %i = %from to %n step %n iter_args(%acc = %zero) -> tensor<16x16xf32> : i32 {
    %at = td.add_ptr %p, %i : !td.ptr<f32>, i32
    %a = tile.read %at if %on strides [%s, %c1] from [%s, %s] to [%s, %s] pad %pad : tensor<16x16xf32>
    %next = td.dot %a, %a, %acc : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
    scf.yield %next : tensor<16x16xf32>
  }
  return
}

// -----

// Scalar arithmetic stays as it is, and common functions call nothing.
// CHECK-LABEL: @td_kernel_main
// CHECK-NOT: vector
// CHECK: arith.subf {{.*}} : f32
// CHECK-NOT: {{math.exp|llvm.call|vector}}
func.func @scalars(%p: !td.ptr<f32>, %x: f32, %y: f32) {
  %difference = arith.subf %x, %y : f32
  %e = math.exp %difference : f32
  td.scatter %p, %e : !td.ptr<f32>
  return
}

// -----

// Writing a row fetches the row that the next program reads.
// CHECK-LABEL: @td_kernel_main
// CHECK: arith.addi %arg1, %c1_i32
// CHECK: llvm.intr.prefetch
// CHECK-NOT: scf.for
// CHECK: llvm.store
func.func @rows(%from: !td.ptr<f32>, %to: !td.ptr<f32>, %s: i64, %on: i1, %pad: f32) {
  %c1 = arith.constant 1 : i64
  %program = td.program_id 0
  %at = td.add_ptr %from, %program : !td.ptr<f32>, i32
  %row = tile.read %at if %on strides [%c1] from [%s] to [%s] pad %pad : tensor<64xf32>
  %total = td.reduce %row axis 0 : tensor<64xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    td.yield %sum : f32
  }
  tile.write %to, %row if %on strides [%c1] from [%s] to [%s] : tensor<64xf32>
  return
}

// -----

// A boolean is loaded as a byte, and stays volatile.
// CHECK-LABEL: @td_kernel_main
// CHECK: llvm.load volatile {{.*}} -> i8
// CHECK-NOT: volatile
func.func @volatile_flag(%p: !td.ptr<i1>, %q: !td.ptr<i1>) {
  %watched = td.gather %p {volatile} : !td.ptr<i1>
  %plain = td.gather %q : !td.ptr<i1>
  %both = arith.andi %watched, %plain : i1
  td.scatter %q, %both : !td.ptr<i1>
  return
}
