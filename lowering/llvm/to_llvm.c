#include "lowering/llvm/to_llvm.h"

#include <mlir-c/Conversion.h>

#define UPSTREAM(name, pass)                                            \
  {                                                                     \
    &(const pass_info_t){name, "Lower to the llvm dialect",             \
                         .create_upstream = mlirCreateConversion##pass} \
  }

const pipeline_step_t to_llvm_pipeline[] = {
    UPSTREAM("convert-vector-to-llvm", ConvertVectorToLLVMPass),
    {&pass_avoid_poison},
    {&pass_limit_hoisting},
    {&pass_make_branches},
    UPSTREAM("convert-math-to-llvm", ConvertMathToLLVMPass),
    UPSTREAM("convert-arith-to-llvm", ArithToLLVMConversionPass),
    UPSTREAM("convert-func-to-llvm", ConvertFuncToLLVMPass),
    UPSTREAM("convert-ub-to-llvm", UBToLLVMConversionPass),
    UPSTREAM("reconcile-unrealized-casts", ReconcileUnrealizedCastsPass),
    {0},
};
