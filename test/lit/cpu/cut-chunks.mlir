// RUN: td-opt %s --set cpu=avx2 --td-find-runs --canonicalize --td-cpu-fuse-elementwise \
// RUN:   --td-cpu-bufferize --td-cpu-cut-chunks | FileCheck %s
!ints = tensor<1024xi32>
!row = tensor<1024xf32>
!pointers = tensor<1024x!td.ptr<f32>>

// CHECK-LABEL: @a_write_follows_the_table
// CHECK: %[[X:.*]] = cpu.buffer {{.*}} tensor<1024xf32>
// CHECK: %[[TABLE:.*]] = cpu.buffer {{.*}} tensor<16xi64>
// CHECK: cpu.in_chunks %{{.*}} by %[[TABLE]] linked written [
// CHECK: %[[LINKED:.*]] = cpu.linked %[[X]] by %[[TABLE]]
// CHECK: tile.write %arg1, %[[LINKED]] {{.*}}cpu.aligned
func.func @a_write_follows_the_table(%base: !td.ptr<f32>, %to: !td.ptr<f32>, %n: i64, %on: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %i = td.range : !ints
  %width = arith.constant dense<192> : !ints
  %column = arith.remsi %i, %width : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %column : !pointers, !ints
  %x = td.gather %p : !pointers
  tile.write %to, %x if %on strides [%c1] from [%c0] to [%n] : !row
  return
}

// There is no telling what the scatter overwrites.
// CHECK-LABEL: @chunks_are_copied_for_a_scatter
// CHECK-NOT: linked
// CHECK: cpu.in_chunks %{{.*}} by %{{[^ ]*}} :
// CHECK: td.gather
// CHECK-NOT: linked
// CHECK: cpu.in_chunks %{{.*}} by %{{[^ ]*}} :
// CHECK: td.scatter
func.func @chunks_are_copied_for_a_scatter(%base: !td.ptr<f32>) {
  %i = td.range : !ints
  %width = arith.constant dense<192> : !ints
  %column = arith.remsi %i, %width : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %column : !pointers, !ints
  %x = td.gather %p : !pointers
  td.scatter %p, %x : !pointers
  return
}

// CHECK-LABEL: @runs_of_an_odd_length
// CHECK-NOT: cpu.in_chunks
func.func @runs_of_an_odd_length(%base: !td.ptr<f32>, %x: f32) {
  %i = td.range : !ints
  %width = arith.constant dense<101> : !ints
  %column = arith.remsi %i, %width : !ints
  %bases = td.splat %base : !pointers
  %p = td.add_ptr %bases, %column : !pointers, !ints
  %xs = td.splat %x : !row
  td.scatter %p, %xs : !pointers
  return
}
