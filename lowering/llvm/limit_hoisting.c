// td-limit-hoisting: tells LLVM to leave invariant values inside a loop that has very many
// branches. Hoisted, they would not fit the registers anyway, and each would be alive in every
// block, which makes register allocation take quadratic time.
//
//   scf.for ... { 201 branches }   =>   scf.for ... { 201 branches } {loop_annotation = no LICM}
//
// Needs:    scf loops.
// Promises: only hints are added.
#include "lowering/analysis/flow.h"
#include "lowering/llvm/to_llvm.h"

enum { MOST_BRANCHES = 200 };  // The backward pass of attention has up to 170 on the CPU.

// Returns the number of loops and ifs in `op`, counting `op` itself.
static int limit_in(arena_t *arena, MlirOperation op) {
  int branches = flow_is_control(op);
  for (int region = 0; region < ir_region_count(op); ++region)
    VEC_FOR_EACH(nested, ir_block_ops(arena, ir_body(op, region)))
      branches += limit_in(arena, nested);
  if (flow_is_loop(op) && branches > MOST_BRANCHES) {
    ir_builder_t b = ir_builder_before(arena, op);
    ir_set_attr(op, LLVM_LOOP_HINTS,
                ir_parse_attr(&b, "#llvm.loop_annotation<licm = <disable = true>>"));
  }
  return branches;
}

static bool limit_hoisting(pass_t *pass, MlirOperation module) {
  limit_in(pass->arena, module);
  return true;
}

const pass_info_t pass_limit_hoisting = {
    "td-limit-hoisting", "Keep LLVM from hoisting out of huge loops", .on_module = limit_hoisting};
