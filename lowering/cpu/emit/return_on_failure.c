// td-cpu-return-on-failure: ends the program after a failed assert, so that it does not go on to
// do what the assert was there to prevent. Structured control flow could not say so.
//
//   llvm.call %fail(...) {cpu.fails}          llvm.call %fail(...)
//   llvm.br ^next                       =>    llvm.return
//
// Needs:    the llvm dialect.
// Promises: a block that reports a failure returns, with zeros for any results.
#include <mlir-c/Dialect/LLVM.h>

#include "lowering/cpu/passes.h"

static void return_zeros(ir_builder_t *b, MlirOperation function) {
  MlirType type =
      mlirLLVMFunctionTypeGetReturnType(mlirTypeAttrGetValue(ir_attr(function, "function_type")));
  if (IR_SAME(type, mlirLLVMVoidTypeGet(b->context)))
    IR_CREATE(b, OP_LLVM_RETURN);
  else
    IR_CREATE(b, OP_LLVM_RETURN,
              IR_VALUES(IR_CREATE_VALUE(b, OP_LLVM_MLIR_ZERO, IR_NONE, IR_TYPES(type))));
}

static bool return_on_failure(pass_t *pass, MlirOperation module) {
  ir_ops_t ops = ir_collect(pass->arena, module, OP_ANY);
  for (int i = ops.count - 1; i >= 0; --i) {  // Backwards, so that erased branches lie behind.
    if (!ir_has_attr(ops.at[i], CPU_FAILS)) continue;
    ir_remove_attr(ops.at[i], CPU_FAILS);
    MlirOperation branch = mlirBlockGetTerminator(mlirOperationGetBlock(ops.at[i]));
    ir_builder_t b = ir_builder_before(pass->arena, branch);
    return_zeros(&b, ir_parent(branch));
    mlirOperationDestroy(branch);
  }
  return true;
}

const pass_info_t pass_cpu_return_on_failure = {
    "td-cpu-return-on-failure", "Return after a failed assert", .on_module = return_on_failure};
