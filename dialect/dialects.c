#include "dialect/dialects.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/UB.h>
#include <mlir-c/Dialect/Vector.h>

void ir_register_dialects(MlirDialectRegistry registry) {
  const MlirDialectHandle upstream[] = {
      mlirGetDialectHandle__func__(),   mlirGetDialectHandle__arith__(),
      mlirGetDialectHandle__math__(),   mlirGetDialectHandle__scf__(),
      mlirGetDialectHandle__cf__(),     mlirGetDialectHandle__ub__(),
      mlirGetDialectHandle__vector__(), mlirGetDialectHandle__llvm__(),
      mlirGetDialectHandle__gpu__(),
  };
  for (size_t i = 0; i < sizeof upstream / sizeof *upstream; ++i) {
    mlirDialectHandleInsertDialect(upstream[i], registry);
  }
  ir_register_td(registry);
  ir_register_tile(registry);
  ir_register_cpu(registry);
  ir_register_tt(registry);
}

void ir_load_dialects(MlirContext context) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ir_register_dialects(registry);
  mlirContextAppendDialectRegistry(context, registry);
  mlirDialectRegistryDestroy(registry);
  mlirContextLoadAllAvailableDialects(context);
}
