// RUN: sed 's/BRANCHES$/& & & & & & & &/;s/BRANCHES/& & & &/g;s/BRANCHES/& & & &/g;s/BRANCHES/scf.if %%c {}/g' %s \
// RUN:   | td-opt --td-limit-hoisting | FileCheck %s

// CHECK: #llvm.loop_licm<disable = true>
// CHECK-LABEL: @only_the_loop_with_256_branches
// CHECK-COUNT-2: scf.for
// CHECK-NEXT: {{^ *}}}{{$}}
// CHECK: } {loop_annotation =
func.func @only_the_loop_with_256_branches(%n: i32, %c: i1) {
  scf.for %i = %n to %n step %n : i32 {
    scf.for %j = %n to %n step %n : i32 {
    }
    BRANCHES
    BRANCHES
  }
  return
}
