// Input keeps the marks that users may set and a host's own attributes, by every way in.
// RUN: td-compile %s -O0 --emit td | FileCheck %s
// RUN: td-opt %s --td-check-language --td-import | FileCheck %s
// RUN: embed-test %s | FileCheck %s

// CHECK: module attributes {host.tag, td.version = 1 : i32} {
module attributes {td.version = 1 : i32, host.tag, cpu.scratch_bytes = 8, llvm.module_asm = ["ud2"]} {
  // CHECK-NEXT: @k(%arg0: !td.ptr<f32> {td.divisibility = 16 : i32, td.name = "p"}, %arg1: i32) {
  func.func @k(%p: !td.ptr<f32> {td.name = "p", td.divisibility = 16 : i32, llvm.noalias},
               %n: i32 {tile.last_stride}) attributes {ascend.cube, td.unheard_of} {
    // CHECK-NEXT: arith.constant dense<[1, 2]> : tensor<2xi32>
    %table = arith.constant {lane_axis = 7} dense<[1, 2]> : tensor<2xi32>
    // CHECK-NEXT: scf.for
    scf.for %i = %n to %n step %n : i32 {
      // CHECK-NEXT: td.gather %arg0 {volatile} :
      %x = td.gather %p {volatile, td.guarded, amd.layout = "malformed", td.name = "misplaced"}
          : !td.ptr<f32>
      // CHECK-NEXT: td.scatter %arg0, %{{.}} {host.tag} :
      td.scatter %p, %x {host.tag} : !td.ptr<f32>
    // CHECK-NEXT: }{{$}}
    } {td.divisibility = 16 : i32, tt.num_stages = 2 : i32,
       loop_annotation = #llvm.loop_annotation<mustProgress = true>}
    return
  }
}
