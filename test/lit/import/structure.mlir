// RUN: td-opt %s --td-structure --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @early_return
// CHECK-NEXT:  scf.if %arg0 {
// CHECK-NEXT:  } else {
// CHECK-NEXT:    tt.store
// CHECK-NEXT:  }
// CHECK-NEXT:  tt.return
tt.func @early_return(%done: i1, %p: !tt.ptr<i32>, %x: i32) {
  cf.cond_br %done, ^leave, ^work
^leave:
  tt.return
^work:
  tt.store %p, %x : !tt.ptr<i32>
  tt.return
}

// -----

// CHECK-LABEL: @arms_that_join_pass_values
// CHECK-NEXT:  %[[X:.*]] = scf.if %arg0 -> (i32) {
// CHECK-NEXT:    scf.yield %arg1
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %arg2
// CHECK-NEXT:  }
// CHECK-NEXT:  %[[SUM:.*]] = arith.addi %[[X]], %[[X]]
// CHECK-NEXT:  return %[[SUM]]
func.func @arms_that_join_pass_values(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^join(%a : i32), ^join(%b : i32)
^join(%x: i32):
  %sum = arith.addi %x, %x : i32
  return %sum : i32
}

// -----

// A return inside one arm must not copy the code after the branch into both.
// CHECK-LABEL: @nested_return
// CHECK:       %[[EXITS:.*]]:2 = scf.if %arg0 -> (i1, i1)
// CHECK-NOT:   td.barrier
// CHECK:       scf.if %[[EXITS]]#1 {
// CHECK-NEXT:    td.barrier
// CHECK-NOT:   td.barrier
func.func @nested_return(%outer: i1, %inner: i1) {
  cf.cond_br %outer, ^test, ^rest
^test:
  cf.cond_br %inner, ^leave, ^rest
^leave:
  return
^rest:
  td.barrier
  return
}

// -----

// CHECK-LABEL: @dead_blocks_go
// CHECK-NEXT:  return %arg0
// CHECK-NEXT:  }
func.func @dead_blocks_go(%a: i32) -> i32 {
  return %a : i32
^dead:
  %twice = arith.addi %a, %a : i32
  cf.br ^also_dead
^also_dead:
  return %twice : i32
}

// -----

// CHECK-LABEL: @one_block_is_left_alone
// CHECK-NEXT:  td.barrier
// CHECK-NEXT:  return
func.func @one_block_is_left_alone() {
  td.barrier
  return
}

// -----

func.func @loop(%c: i1) {
  cf.br ^head
^head:
  // expected-error @+1 {{these branches form a loop}}
  cf.cond_br %c, ^head, ^exit
^exit:
  return
}

// -----

func.func @switch(%x: i32) {
  // expected-error @+1 {{unsupported branch 'cf.switch'}}
  cf.switch %x : i32, [default: ^exit]
^exit:
  return
}
