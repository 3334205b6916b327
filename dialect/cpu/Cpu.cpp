// The cpu dialect. TableGen writes all of it.
#include "dialect/dialects.h"
#include "dialect/td/Td.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Builders.h"

#include "dialect/cpu/CpuDialect.h.inc"
#define GET_OP_CLASSES
#include "dialect/cpu/CpuOps.h.inc"

using namespace mlir;

static bool isMadeBy(Value value, StringRef name) {
  Operation *producer = value.getDefiningOp();
  return producer && producer->getName().getStringRef() == name;
}

#include "dialect/cpu/CpuDialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/cpu/CpuOps.cpp.inc"

void tdkit::cpu::CpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialect/cpu/CpuOps.cpp.inc"
      >();
}

void ir_register_cpu(MlirDialectRegistry registry) {
  unwrap(registry)->insert<tdkit::cpu::CpuDialect>();
}
