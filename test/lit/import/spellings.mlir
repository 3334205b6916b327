// Each of Triton's spellings reads as the same td.
// RUN: td-opt %s --td-import --split-input-file | FileCheck %s --check-prefixes=OLD,NEW,GENERIC

// Triton 3.4 to 3.6.
tt.func public @old(%d: !tt.tensordesc<tensor<4xsi32>> loc("d"), %n: i32 loc("d"), %s: i64 loc("d"),
                    %p: !tt.ptr<f32, 1> {tt.divisibility = 16 : i32} loc("p"), %c: i1) {
  // OLD-LABEL: func.func @old(
  // OLD-SAME:  !td.desc<4xi32> {td.name = "d"}, %arg1: i32 {td.name = "d.shape.0"}, %arg2: i64 {td.name = "d.stride.0"}
  // OLD-SAME:  !td.ptr<f32> {td.divisibility = 16 : i32, td.name = "p"}, %arg4: i1) {
  // OLD-NEXT:  td.make_desc %arg3, [%arg1], [%arg2] : !td.desc<4xf32>
  // OLD-NEXT:  td.gather %arg3 : !td.ptr<f32>
  // OLD-NEXT:  td.barrier
  // OLD-NEXT:  return
  %e = tt.make_tensor_descriptor %p, [%n], [%s] : <f32>, <tensor<4xf32>>
  %x = tt.load %p cacheModifier = ca evictionPolicy = evict_last : !tt.ptr<f32>
  llvm.intr.assume %c : i1
  gpu.barrier
  tt.return
}

// -----

// Triton 3.9.
tt.func public @new(%d: !tt.tensordesc<4xui32>, %n: i32, %s: i64, %p: !tt.ptr<f32, "constant">) {
  // NEW-LABEL: func.func @new(%arg0: !td.desc<4xi32>, %arg1: i32, %arg2: i64, %arg3: !td.ptr<f32>)
  // NEW-NEXT:  td.make_desc %arg3, [%arg1], [%arg2] : !td.desc<4xf32>
  // NEW-NEXT:  td.gather %arg3 : !td.ptr<f32>
  // NEW-NEXT:  td.barrier
  // NEW-NEXT:  return
  %e = tt.make_tensor_descriptor %p, [%n], [%s] : <f32>, <4xf32>
  %x = tt.load %p {cachePolicy = #tt.cache_policy<cache_modifier = ca, eviction_policy = evict_last>} : !tt.ptr<f32, "constant">
  tt.grid_dependency_wait
  ttg.barrier local|global_read
  tt.return
}

// -----

"tt.func"() <{function_type = (!tt.ptr<f32>) -> (), sym_name = "generic", sym_visibility = "public"}> ({
^bb0(%p: !tt.ptr<f32>):
  // GENERIC-LABEL: func.func @generic(%arg0: !td.ptr<f32>)
  // GENERIC-NEXT:  td.program_id 2
  // GENERIC-NEXT:  td.gather %arg0 {volatile} : !td.ptr<f32>
  // GENERIC-NEXT:  td.atomic add release %arg0
  // GENERIC-NEXT:  td.barrier
  %z = "tt.get_program_id"() <{axis = 2 : i32}> : () -> i32
  %x = "tt.load"(%p) <{boundaryCheck = array<i32>, cache = 2 : i32, evict = 3 : i32, isVolatile = true, operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> f32
  %old = "tt.atomic_rmw"(%p, %x) <{atomic_rmw_op = 5 : i32, scope = 1 : i32, sem = 3 : i32}> : (!tt.ptr<f32>, f32) -> f32
  "ttg.barrier"() <{addrSpace = 31 : i32}> : () -> ()
  "tt.return"() : () -> ()
}) : () -> ()
