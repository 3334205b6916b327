// RUN: td-opt %s --td-cpu-return-on-failure | FileCheck %s

// CHECK-LABEL: @kernel
// CHECK: llvm.call %arg0
// CHECK-NEXT: llvm.return
// CHECK: llvm.call %arg1
// CHECK-NEXT: llvm.br
llvm.func @kernel(%fail: !llvm.ptr, %print: !llvm.ptr, %broken: i1) {
  llvm.cond_br %broken, ^failing, ^printing
^failing:
  llvm.call %fail() {cpu.fails} : !llvm.ptr, () -> ()
  llvm.br ^printing
^printing:
  llvm.call %print() : !llvm.ptr, () -> ()
  llvm.br ^end
^end:
  llvm.return
}

// CHECK-LABEL: @piece
// CHECK: %[[ZERO:.*]] = llvm.mlir.zero : i1
// CHECK-NEXT: llvm.return %[[ZERO]]
llvm.func @piece(%fail: !llvm.ptr, %ended: i1) -> i1 {
  llvm.call %fail() {cpu.fails} : !llvm.ptr, () -> ()
  llvm.return %ended : i1
}
