// td-cpu-return-on-failure: ends the program after a failed assert, so that it does not go on to
// do what the assert was there to prevent. Structured control flow could not say so.
//
// Needs:    the llvm dialect.
// Promises: a block that reports a failure returns.
#include "lowering/cpu/passes.h"

static bool return_on_failure(pass_t *pass, MlirOperation module) {
  ir_ops_t calls = ir_collect(pass->arena, module, "llvm.call");
  for (int i = 0; i < calls.count; ++i) {
    if (!ir_has_attr(calls.at[i], CPU_FAILS)) continue;
    ir_remove_attr(calls.at[i], CPU_FAILS);
    MlirOperation branch = mlirBlockGetTerminator(mlirOperationGetBlock(calls.at[i]));
    ir_builder_t b = ir_builder_before(pass->arena, branch);
    IR_CREATE(&b, "llvm.return");
    mlirOperationDestroy(branch);
  }
  return true;
}

const pass_info_t pass_cpu_return_on_failure = {
    "td-cpu-return-on-failure", "Return after a failed assert", .on_module = return_on_failure};
